// Moshi's two transformers. The temporal one runs along the frames, and the depth one along the
// tokens of a frame. Each only calls kernels, so it may be part of a recording.
import { add, cast, copyInto, embedding, floorDiv, KvCache, linear, mul } from '@dyad/core-tensor';
import {
  project,
  reshape,
  rmsNorm,
  rope,
  scope,
  slice,
  swiglu,
  transpose,
} from '@dyad/core-tensor';
import type { Device, KvCacheOptions, Precision, Tensor } from '@dyad/core-tensor';
import type { PersonaPlexConfig } from './config.js';
import { CODEBOOKS } from './streams.js';
import type { Weights } from './weights.js';

/** The most frames in one pass. Each pass reads all the weights once, however many it takes. */
export const PASS_FRAMES = 64;

export interface LanguageModel {
  readonly device: Device;
  readonly config: PersonaPlexConfig;
  readonly precision: Precision;
  readonly weights: Weights;
}

type Attend = (q: Tensor, k: Tensor, v: Tensor) => Tensor;

/** [1, length, width] -> the same */
function block(x: Tensor, weights: Weights['blocks'][0], epsilon: number, attend: Attend): Tensor {
  return scope(() => {
    const { attentionNorm, query, key, value, output, feedForwardNorm, gate, up, down } = weights;
    let normal = rmsNorm(x, attentionNorm, epsilon);
    const attended = attend(linear(normal, query), linear(normal, key), linear(normal, value));
    x = project(attended, output, { residual: x });
    normal = rmsNorm(x, feedForwardNorm, epsilon);
    return project(swiglu(linear(normal, gate), linear(normal, up)), down, { residual: x });
  });
}

/** The cache of one temporal block. */
export function cacheOptions(config: PersonaPlexConfig, precision: Precision): KvCacheOptions {
  return {
    // A whole window lies behind the first frame of a pass, so that its length changes no result.
    capacity: config.window + PASS_FRAMES - 1,
    width: config.temporal.width,
    precision: precision === 'f32' ? 'f32' : 'f16',
  };
}

/** One for each block. If one finds no room, none stays allocated. */
function makeCaches(device: Device, blocks: number, options: KvCacheOptions): KvCache[] {
  const caches: KvCache[] = [];
  try {
    while (caches.length < blocks) caches.push(new KvCache(device, options));
    return caches;
  } catch (error) {
    for (const cache of caches) cache.dispose();
    throw error;
  }
}

export class TemporalTransformer {
  /** int32 [PASS_FRAMES]: the positions of the frames to come. */
  readonly upcoming: Tensor;
  private readonly caches: KvCache[];

  constructor(private readonly model: LanguageModel) {
    const { device, config, precision } = model;
    this.caches = makeCaches(device, config.temporal.layers, cacheOptions(config, precision));
    this.upcoming = device.arange(PASS_FRAMES).keep();
  }

  /** int32 [frames, 17] -> [frames, 1, width], the sum of the streams' embeddings. */
  embed(inputs: Tensor): Tensor {
    const [textTable, ...audioTables] = this.model.weights.tables;
    return scope(() => {
      const text = slice(inputs, 1, 0, 1);
      // 0 for NO_TEXT, which alone is negative, and otherwise 1.
      const isGiven = add(floorDiv(text, 2 ** 30), 1);
      const words = embedding(textTable, mul(text, isGiven));
      return audioTables.reduce(
        (sum, table, i) => add(sum, embedding(table, slice(inputs, 1, i + 1, i + 2))),
        mul(words, reshape(cast(isGiven, 'float32'), [-1, 1, 1])),
      );
    });
  }

  /** The next frames' embeddings -> the residual stream after each block, [1, frames, width]. */
  forward(embeddings: Tensor): Tensor[] {
    const { temporal, window, normEpsilon } = this.model.config;
    const { heads, width } = temporal;
    let x = reshape(embeddings, [1, -1, width]);
    const positions = slice(this.upcoming, 0, 0, x.shape[1]);
    copyInto(this.upcoming, add(this.upcoming, positions.size));

    return this.model.weights.blocks.map((weights, layer) => {
      const cache = this.caches[layer];
      return (x = block(x, weights, normEpsilon, (q, k, v) => {
        cache.append(this.rotate(k, positions), v, positions);
        return cache.attend(this.rotate(q, positions), {
          heads,
          queryPositions: positions,
          window,
        });
      }));
    });
  }

  dispose(): void {
    for (const held of [...this.caches, this.upcoming]) held.dispose();
  }

  private rotate(x: Tensor, positions: Tensor): Tensor {
    const { temporal, ropeBase, rotatesHalves } = this.model.config;
    const { heads, width } = temporal;
    // Queries and keys are reordered alike, so their products stay the same.
    if (rotatesHalves) x = reshape(transpose(reshape(x, [-1, 2, width / heads / 2])), x.shape);
    return rope(x, positions, { heads, base: ropeBase });
  }
}

/** Draws an int32 [1, 1] token of a stream from its logits [1, 1, tokens]. */
export type Draw = (logits: Tensor, stream: number) => Tensor;

export class DepthTransformer {
  /** They need no clearing: a step overwrites its own slot, and cannot see those after it. */
  private readonly caches: KvCache[];
  private readonly steps: Tensor[];

  constructor(private readonly model: LanguageModel) {
    const { device, config, weights } = model;
    const sizes = { capacity: CODEBOOKS, width: config.depth.width };
    this.caches = makeCaches(device, config.depth.layers, sizes);
    this.steps = weights.depth.map((_, step) => device.ints([step]).keep());
  }

  /** The last block's state [1, 1, width] -> B's next text token and eight codes, with their logits. */
  generate(state: Tensor, draw: Draw): { tokens: Tensor[]; logits: Tensor[] } {
    const { config, weights } = this.model;
    const { depth, normEpsilon } = config;
    const context = rmsNorm(state, weights.norm, normEpsilon);
    const logits = [linear(context, weights.textHead)];
    const tokens = [draw(logits[0], 0)];

    weights.depth.forEach(({ table, input, blocks, head }, step) => {
      const position = this.steps[step];
      let x = project(context, input, { residual: embedding(table, tokens[step]) });
      this.caches.forEach((cache, layer) => {
        x = block(x, blocks[layer], normEpsilon, (q, k, v) => {
          cache.append(k, v, position);
          return cache.attend(q, { heads: depth.heads, queryPositions: position });
        });
      });
      logits.push(linear(x, head));
      tokens.push(draw(logits[step + 1], step + 1));
    });
    return { tokens, logits };
  }

  dispose(): void {
    for (const held of [...this.caches, ...this.steps]) held.dispose();
  }
}
