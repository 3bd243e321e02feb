import {
  add,
  buffer,
  concat,
  ConvHistory,
  decodeCheckpoint,
  div,
  embedding,
  Initializer,
  mean,
  Module,
  mul,
  recomputable,
  reshape,
  residualCodes,
  scope,
  slice,
  smoothL1,
  sub,
  sum,
  transpose,
  type Device,
  type Random,
  type Tensor,
} from '@dyad/core-tensor';
import {
  channelsOf,
  codecSchema,
  featureWidth,
  parseConfig,
  type CodecConfig,
  type Part,
} from './config.js';
import { Decoder, Encoder, type History } from './network.js';
import { commit, Quantizer } from './quantizer.js';

/** x [batch, frames, channels] with the channels that `indices` names, in that order. */
function pickChannels(x: Tensor, indices: Tensor): Tensor {
  const [batch, frames, channels] = x.shape;
  const picked = embedding(transpose(reshape(x, [-1, channels])), indices);
  return reshape(transpose(picked), [batch, frames, -1]);
}

/** For each part and stage, [rows, codeDim]: the sum of the codes chosen up to it. */
export type PieceCodes = Tensor[][];

/** The codec of one part of the body. */
class PartCodec extends Module {
  /** [channels] */
  readonly mean: Tensor;
  readonly scale: Tensor;
  readonly encoder: Encoder;
  readonly quantizer: Quantizer;
  readonly decoder: Decoder;
  private readonly channels: Tensor;
  private readonly stageStarts: Tensor;

  constructor(
    init: Initializer,
    readonly part: Part,
    private readonly config: CodecConfig,
  ) {
    super();
    const { device } = init;
    const channels = channelsOf(part);
    this.mean = buffer(device.zeros([channels.length]));
    this.scale = buffer(device.full([channels.length], 1));
    this.encoder = new Encoder(init, channels.length, config);
    this.quantizer = new Quantizer(device, part.stages, config);
    this.decoder = new Decoder(init, channels.length, config);
    this.channels = device.ints(channels).keep();
    const starts = Array.from({ length: part.stages }, (_, stage) => stage * config.codebookSize);
    this.stageStarts = device.ints(starts).keep();
  }

  fitStatistics(features: Float32Array): void {
    const width = featureWidth(this.config);
    const frames = features.length / width;
    const average = (channel: number, of: (value: number) => number): number => {
      let total = 0;
      for (let i = channel; i < features.length; i += width) total += of(features[i]);
      return total / frames;
    };
    const channels = channelsOf(this.part);
    const means = channels.map((channel) => average(channel, (value) => value));
    const deviations = channels.map((channel, i) =>
      Math.sqrt(average(channel, (value) => (value - means[i]) ** 2)),
    );
    // The floor keeps a channel that hardly moves from being magnified into noise.
    const floor = Math.max(deviations.reduce((p, q) => p + q) / channels.length, 1e-3);
    this.mean.write(means);
    this.scale.write(deviations.map((deviation) => Math.max(deviation, floor)));
  }

  encode(features: Tensor, history?: History): Tensor {
    const latent = this.encoder.run(this.normalise(features), history);
    return residualCodes(latent, this.quantizer.codebooks);
  }

  decode(codes: Tensor, history?: History): Tensor {
    const latent = sum(embedding(this.quantizer.table(), add(codes, this.stageStarts)), 2);
    return add(mul(this.decoder.run(latent, history), this.scale), this.mean);
  }

  /** Moves the codes once for all of a batch's pieces, and gives each piece its own `totals`. */
  learnCodes(pieces: readonly Tensor[], stages: number): Tensor[][] {
    const latents = pieces.map((features) =>
      scope(() => reshape(this.encoder.run(this.normalise(features)), [-1, this.config.codeDim])),
    );
    const totals = this.quantizer.quantise(concat(latents, 0), stages, true);
    let end = 0;
    return latents.map(({ shape: [rows] }) => {
      end += rows;
      return totals.map((total) => slice(total, 0, end - rows, end));
    });
  }

  /** `quantise` gives the `totals` of a latent [rows, codeDim]. */
  loss(features: Tensor, quantise: (latent: Tensor) => readonly Tensor[]): Tensor {
    const { commitmentWeight, velocityWeight, accelerationWeight, codeDim } = this.config;
    const target = recomputable(features, (x) => this.normalise(x));
    const latent = recomputable(target, (x) => this.encoder.run(x));
    const rows = reshape(latent, [-1, codeDim]);
    const { values, commitment } = commit(rows, quantise(rows));
    const decoded = recomputable(reshape(values, latent.shape), (x) => this.decoder.run(x));
    let error = sub(decoded, target);
    let loss = mul(commitment, commitmentWeight);
    // The weights multiply the differences, which are too small to reach smooth L1's elbow.
    for (const weight of [1, velocityWeight, accelerationWeight]) {
      loss = add(loss, smoothL1(mul(error, weight), error.device.zeros(error.shape)));
      error = sub(slice(error, 1, 1), slice(error, 1, 0, -1));
    }
    return loss;
  }

  override dispose(): void {
    super.dispose();
    this.channels.dispose();
    this.stageStarts.dispose();
  }

  private normalise(features: Tensor): Tensor {
    return div(sub(pickChannels(features, this.channels), this.mean), this.scale);
  }
}

/** Motion to codes and back, part by part, 12.5 times a second (DyaPlex 3.2). */
export class Codec extends Module {
  readonly device: Device;
  readonly parts: Record<string, PartCodec>;
  /** For each feature, its place among the parts' outputs. Those in no part follow them all. */
  private readonly assembly: Tensor;

  constructor(
    init: Initializer,
    readonly config: CodecConfig,
  ) {
    super();
    this.device = init.device;
    this.parts = Object.fromEntries(
      config.parts.map((part) => [part.name, new PartCodec(init, part, config)]),
    );
    const coded = config.parts.flatMap(channelsOf);
    const places = new Int32Array(featureWidth(config)).fill(coded.length);
    coded.forEach((channel, place) => (places[channel] = place));
    this.assembly = init.device.ints(places).keep();
  }

  /** Reads a checkpoint of the kind "codec". */
  static load(device: Device, file: Uint8Array | ArrayBuffer): Codec {
    const { config, tensors } = decodeCheckpoint(file, 'codec');
    const codec = new Codec(new Initializer(device, 'blank'), parseConfig(codecSchema, config));
    try {
      return codec.loadState(tensors);
    } catch (error) {
      codec.dispose();
      throw error;
    }
  }

  /** Sets each channel's mean and scale from a sample [frames, featureWidth], before training. */
  fitStatistics(features: Float32Array): void {
    for (const codec of this.codecs) codec.fitStatistics(features);
  }

  /** What `encode` or `decode` must remember for pieces to give the same as a whole clip. */
  openHistory(direction: 'encoder' | 'decoder', batch = 1): History {
    const layers = this.codecs.flatMap((codec) => codec[direction].convolutions());
    return new ConvHistory(this.device, layers, batch);
  }

  /** [batch, 2 * steps, featureWidth] -> int32 [batch, steps, codes] */
  encode(features: Tensor, history?: History): Tensor {
    const codes = this.codecs.map((codec) => codec.encode(features, history));
    history?.advance();
    return concat(codes, 2);
  }

  /** int32 [batch, steps, codes] -> [batch, 2 * steps, featureWidth] */
  decode(codes: Tensor, history?: History): Tensor {
    let end = 0;
    const outputs = this.codecs.map((codec) =>
      codec.decode(slice(codes, 2, end, (end += codec.part.stages)), history),
    );
    history?.advance();
    const uncoded = this.device.zeros([...outputs[0].shape.slice(0, 2), 1]);
    return pickChannels(concat([...outputs, uncoded], 2), this.assembly);
  }

  /** Quantiser dropout: how many stages each part keeps in one training step. */
  drawStages(random: Random): number[] {
    return this.config.parts.map(({ stages }) =>
      random.next() < this.config.quantizerDropout ? 1 + random.integer(stages) : stages,
    );
  }

  /** The mean of the parts' losses. Given `stages`, this is a training step, and codes move. */
  loss(features: Tensor, stages?: readonly number[]): Tensor {
    return this.meanOverParts((codec, i) =>
      codec.loss(features, (latent) =>
        codec.quantizer.quantise(latent, stages?.[i] ?? codec.part.stages, !!stages),
      ),
    );
  }

  /**
   * A training step in pieces. Codes follow the whole batch, as in `loss`, so a first pass encodes
   * every piece. It gives what `pieceLoss` needs for each.
   */
  learnCodes(pieces: readonly Tensor[], stages: readonly number[]): PieceCodes[] {
    const parts = this.codecs.map((codec, i) => scope(() => codec.learnCodes(pieces, stages[i])));
    return pieces.map((_, piece) => parts.map((totals) => totals[piece]));
  }

  pieceLoss(features: Tensor, codes: PieceCodes): Tensor {
    return this.meanOverParts((codec, i) => codec.loss(features, () => codes[i]));
  }

  override dispose(): void {
    for (const codec of this.codecs) codec.dispose();
    this.assembly.dispose();
  }

  private meanOverParts(lossOf: (codec: PartCodec, index: number) => Tensor): Tensor {
    const losses = this.codecs.map((codec, i) => reshape(lossOf(codec, i), [1]));
    return mean(concat(losses, 0));
  }

  private get codecs(): PartCodec[] {
    return Object.values(this.parts);
  }
}
