import {
  add,
  copyInto,
  decodeCheckpoint,
  Initializer,
  Linear,
  Module,
  recomputable,
  scope,
  silu,
  type Device,
  type Shape,
  type Tensor,
} from '@dyad/core-tensor';
import { Codec, parseConfig } from '@dyad/rvq-vae';
import { ConditionEncoder } from './conditions.js';
import { flowSchema, outputParts, type FlowConfig } from './config.js';
import { Normaliser } from './normaliser.js';
import { emptyTrack, type Tracks } from './tracks.js';
import { Block, scaled, ZEROS } from './transformer.js';

/** A batch's conditions, encoded once for all of a flow's steps. Each is [batch, frames, width]. */
export interface Context {
  added?: Tensor;
  attended?: Tensor;
}

export interface RecordedForward {
  /** The result holds until the next run. */
  run(noisy: Tensor, time: number): Tensor;
  dispose(): void;
}

/** A diffusion transformer over one person's features (Seamless Interaction, section 4). */
export class FlowModel extends Module {
  readonly device: Device;
  readonly normaliser: Normaliser;
  readonly conditions: Record<string, ConditionEncoder>;
  readonly time: Linear[];
  readonly input: Linear;
  readonly inputScale: Linear;
  readonly blocks: Block[];
  readonly outputScale: Linear;
  readonly output: Linear;
  /** Makes the condition `gestureCodes`, and is not trained with the rest. */
  readonly codec: Codec | undefined;

  constructor(
    init: Initializer,
    readonly config: FlowConfig,
    /** Where the training data came from. */
    readonly data = 'untrained',
  ) {
    super();
    const { width, timeWidth } = config;
    this.device = init.device;
    this.normaliser = new Normaliser(init.device, outputParts(config));
    const outputs = this.normaliser.mean.size;
    this.conditions = Object.fromEntries(
      Object.entries(config.conditions).map(([name, spec]) => [
        name,
        new ConditionEncoder(init, spec, width),
      ]),
    );
    this.time = [0, 1].map(() => new Linear(init, timeWidth, timeWidth));
    this.input = new Linear(init, outputs, width);
    this.inputScale = new Linear(init, timeWidth, width, ZEROS);
    this.blocks = Array.from({ length: config.layers }, () => new Block(init, config));
    this.outputScale = new Linear(init, timeWidth, width, ZEROS);
    this.output = new Linear(init, width, outputs);
    if (config.codec) this.codec = new Codec(init, config.codec);
  }

  /** Reads a checkpoint of the kind "flow". */
  static load(device: Device, file: Uint8Array | ArrayBuffer): FlowModel {
    const { config, tensors, data } = decodeCheckpoint(file, 'flow');
    const model = new FlowModel(
      new Initializer(device, 'blank'),
      parseConfig(flowSchema, config),
      data,
    );
    try {
      return model.loadState(tensors);
    } catch (error) {
      model.dispose();
      throw error;
    }
  }

  /** One set of tracks for each row of a batch. Buckets are given as levels, and any may be absent. */
  encode(rows: readonly Tracks[], frames: number): Context {
    const context: Context = {};
    for (const [name, { width, attended }] of Object.entries(this.config.conditions)) {
      const tracks = rows.map((row) => row[name] ?? emptyTrack(frames, width));
      const wrong = tracks.find((track) => track.frames !== frames || track.width !== width);
      if (wrong) {
        throw new Error(
          `The condition "${name}" takes ${frames} frames of ${width} values, not ${wrong.frames} of ${wrong.width}.`,
        );
      }
      // A sum of projections is the paper's projection of a concatenation.
      const [encoded, route] = [
        this.conditions[name].forward(tracks),
        attended ? 'attended' : 'added',
      ] as const;
      context[route] = context[route] ? add(context[route], encoded) : encoded;
    }
    return context;
  }

  /**
   * Noisy features [batch, frames, outputs] -> their velocity or the sample, as `predicts` says.
   * `times`, one for each row or one for all, run from 0 (noise) to 1 (data).
   */
  forward(noisy: Tensor, times: readonly number[], context: Context): Tensor {
    const { timeWidth } = this.config;
    const waves = times.flatMap((time) => sinusoids(time, timeWidth));
    return this.predict(noisy, this.device.tensor(waves, [times.length, 1, timeWidth]), context);
  }

  /**
   * `forward` for all of a flow's steps over features of this shape. It is recorded once, because a
   * GPU runs the kernels in less time than the host takes to set them up.
   */
  recordForward(shape: Shape, context: Context): RecordedForward {
    const { device } = this;
    const { timeWidth } = this.config;
    // The scope frees the inputs if the recording fails.
    const [recording, input, waves] = scope(() => {
      const [input, waves] = [device.empty(shape), device.empty([1, 1, timeWidth])];
      const recording = device.record(() => this.predict(input, waves, context));
      return [recording, input.keep(), waves.keep()] as const;
    });
    return {
      run(noisy, time) {
        if (noisy.shape.join() !== shape.join())
          throw new Error(
            `This was recorded for ${input}, not ${noisy}; record it for that shape.`,
          );
        copyInto(input, noisy);
        waves.write(sinusoids(time, timeWidth));
        return recording.replay();
      },
      dispose: () => [recording, input, waves].forEach((resource) => resource.dispose()),
    };
  }

  override dispose(): void {
    super.dispose();
    this.codec?.dispose();
  }

  /** `time` is its sinusoids, [batch or 1, 1, timeWidth]. */
  private predict(noisy: Tensor, time: Tensor, { added, attended }: Context): Tensor {
    for (const layer of this.time) time = silu(layer.forward(time));

    let x = scaled(this.input.forward(noisy), this.inputScale.forward(time));
    if (added) x = add(x, added);
    for (const block of this.blocks)
      x = recomputable(x, (input) => block.forward(input, time, attended));
    // No last norm: it would forget the size of a pose that a condition passes straight through.
    return this.output.forward(scaled(x, this.outputScale.forward(time)));
  }
}

function sinusoids(time: number, width: number): number[] {
  const angles = Array.from(
    { length: width / 2 },
    (_, i) => 100 * time * 1e4 ** (-i / (width / 2)),
  );
  return [...angles.map(Math.cos), ...angles.map(Math.sin)];
}
