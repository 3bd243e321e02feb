// Adapters (4.5.1): from a speech tower's last layer to emotion and gesture codes, which then direct a model.
import {
  add,
  crossEntropy,
  decodeCheckpoint,
  div,
  gelu,
  Initializer,
  Linear,
  Module,
  readTensors,
  scope,
  type Device,
  type Tensor,
} from '@dyad/core-tensor';
import { parseConfig } from '@dyad/rvq-vae';
import {
  FRAME_RATE,
  listenTo,
  swapVoices,
  type ChunkedVoices,
  type Speaker,
  type SpeechTower,
  type Voices,
} from '@dyad/speech';
import * as z from 'zod';
import { secondsOf, towerFor } from './hearing.js';
import { Normaliser } from './normaliser.js';
import type { Track } from './tracks.js';

const count = z.int().positive();

export const adapterSchema = z
  .strictObject({
    speechTower: z.string(),
    speechWidth: count,
    /** Which weights that tower had, as `dyad data prepare` notes them so that the command finds them again. */
    speechWeights: z.record(z.string(), z.unknown()).optional(),
    /** Codes a second. */
    rate: z.number().positive().max(FRAME_RATE),
    /** The widths of the MLP's layers. */
    hidden: z.array(count),
    /** How many equal buckets divide -1 to 1. */
    arousal: count.min(2).optional(),
    valence: count.min(2).optional(),
    /** The names of codes 1, 2 and so on. Code 0 is no gesture. */
    gestures: z.array(z.string()).min(1).optional(),
  })
  .refine((config) => config.arousal || config.valence || config.gestures, 'it predicts nothing');

export type AdapterConfig = z.infer<typeof adapterSchema>;
export type Codebook = 'arousal' | 'valence' | 'gestures';
/** One code for each `1 / rate` seconds. In training, -1 is unknown. */
export type Codes = Partial<Record<Codebook, Int32Array>>;

/** Each codebook that an adapter predicts, with its size. */
export function codebooksOf({ arousal, valence, gestures }: AdapterConfig): [Codebook, number][] {
  const sizes = Object.entries({ arousal, valence, gestures: gestures && gestures.length + 1 });
  return sizes.filter((entry): entry is [Codebook, number] => entry[1] !== undefined);
}

/**
 * Equation 3's interpolation: one person's last-layer states, a row for each code. It averages, since
 * a point in each second would miss most words.
 */
export async function* statesAtRate(
  config: AdapterConfig,
  voices: Voices | ChunkedVoices,
  who: 'a' | 'b',
  given?: SpeechTower,
  speaker?: Speaker,
): AsyncGenerator<Float32Array, void> {
  const tower = towerFor(config, given);
  if (tower.width !== config.speechWidth) {
    throw new Error(
      `The adapter reads ${config.speechWidth} values, and the speech tower gives ${tower.width}; use a pair that match.`,
    );
  }
  const seconds = secondsOf(voices);
  const codeAt = (step: number): number => Math.floor(((step + 0.5) * config.rate) / FRAME_RATE);
  let [total, steps, step] = [new Float32Array(tower.width), 0, 0];
  const heard = listenTo(tower, who === 'b' ? voices : swapVoices(voices), speaker);
  for await (const { states } of heard) {
    // The silence that fills the last step may reach into a code that the audio does not.
    if (codeAt(step) / config.rate >= seconds) break;
    states[states.length - 1].forEach((value, i) => (total[i] += value));
    steps++;
    if (codeAt(step) === codeAt(++step)) continue;
    yield total.map((sum) => sum / steps);
    [total, steps] = [new Float32Array(tower.width), 0];
  }
  if (steps > 0) yield total.map((sum) => sum / steps);
}

export class Adapter extends Module {
  readonly device: Device;
  readonly normaliser: Normaliser;
  readonly layers: Linear[];
  readonly heads: Record<string, Linear>;

  constructor(
    init: Initializer,
    readonly config: AdapterConfig,
    /** Where the training data came from. */
    readonly data = 'untrained',
  ) {
    super();
    const widths = [config.speechWidth, ...config.hidden];
    this.device = init.device;
    this.normaliser = new Normaliser(init.device, [config.speechWidth]);
    this.layers = config.hidden.map((width, i) => new Linear(init, widths[i], width));
    this.heads = Object.fromEntries(
      codebooksOf(config).map(([name, size]) => [
        name,
        new Linear(init, widths[widths.length - 1], size),
      ]),
    );
  }

  /** Reads a checkpoint of the kind "adapter". */
  static load(device: Device, file: Uint8Array | ArrayBuffer): Adapter {
    const { config, tensors, data } = decodeCheckpoint(file, 'adapter');
    const adapter = new Adapter(
      new Initializer(device, 'blank'),
      parseConfig(adapterSchema, config),
      data,
    );
    try {
      return adapter.loadState(tensors);
    } catch (error) {
      adapter.dispose();
      throw error;
    }
  }

  /** States [codes, speechWidth] -> each codebook's logits [1, codes, size] */
  forward(states: Track): Record<string, Tensor> {
    const x = this.layers.reduce(
      (x, layer) => gelu(layer.forward(x)),
      this.normaliser.normalise([states]),
    );
    return Object.fromEntries(
      Object.entries(this.heads).map(([name, head]) => [name, head.forward(x)]),
    );
  }

  /** The sum of the codebooks' cross-entropies, each a mean over its known codes. */
  loss(states: Track, codes: Codes): Tensor {
    const shape = [1, states.frames];
    const losses = Object.entries(this.forward(states)).map(([name, logits]) => {
      const targets = codes[name as Codebook] ?? new Int32Array(states.frames).fill(-1);
      const known = Array.from(targets, (code) => Number(code >= 0));
      const weights = this.device.tensor(known, shape);
      const total = crossEntropy(logits, this.device.ints(targets, shape), {
        weights,
        reduction: 'sum',
      });
      return div(total, Math.max(1, known.filter(Boolean).length));
    });
    return losses.reduce((sum, loss) => add(sum, loss));
  }

  /** The likeliest codes for one person of a recording. */
  async predict(
    voices: Voices | ChunkedVoices,
    who: 'a' | 'b',
    tower?: SpeechTower,
    speaker?: Speaker,
  ): Promise<Codes> {
    const codes = codebooksOf(this.config).map(([name]): [Codebook, number[]] => [name, []]);
    for await (const values of statesAtRate(this.config, voices, who, tower, speaker)) {
      const logits = await scope(() =>
        readTensors(this.forward({ frames: 1, width: values.length, values })),
      );
      for (const [name, list] of codes) {
        const { data } = logits[name];
        list.push(data.indexOf(Math.max(...data)));
      }
    }
    return Object.fromEntries(codes.map(([name, list]) => [name, Int32Array.from(list)]));
  }
}
