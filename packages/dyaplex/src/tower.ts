// The full-duplex motion tower (DyaPlex 4.2). One code path serves training and streaming: a
// stream only adds caches, in which keys and values outlive the call.
import {
  add,
  attention,
  Embedding,
  floorDiv,
  KvCache,
  Linear,
  mod,
  Module,
  recomputable,
  RMSNorm,
  rope,
  swiglu,
  type Initializer,
  type Tensor,
} from '@dyad/core-tensor';
import type { DyaPlexConfig, TowerConfig } from './config.js';
import { TokenLayout } from './layout.js';

/** Answers queries [batch, length, heads * headDim] at these positions. */
type Memory = (queries: Tensor, positions: Tensor) => Tensor;

const NO_BIAS = { bias: false };
/** The usual one would outweigh the squares of Mimi's states. */
const SPEECH_EPSILON = 1e-10;

class Attention extends Module {
  readonly norm: RMSNorm;
  readonly sourceNorm: RMSNorm | undefined;
  readonly query: Linear;
  readonly key: Linear;
  readonly value: Linear;
  readonly output: Linear;
  private readonly heads: number;
  private readonly window: number;
  private readonly rotates: boolean;

  constructor(init: Initializer, config: TowerConfig, over: 'motion' | 'speech') {
    super();
    const cross = over === 'speech';
    this.heads = cross ? config.crossHeads : config.heads;
    this.window = cross ? config.speechWindow : config.motionWindow;
    this.rotates = config.crossRope || !cross;
    const inner = this.heads * config.headDim;
    const source = cross ? config.speechWidth : config.width;
    this.norm = new RMSNorm(init, config.width);
    if (cross && config.speechNorm) this.sourceNorm = new RMSNorm(init, source, SPEECH_EPSILON);
    this.query = new Linear(init, config.width, inner, NO_BIAS);
    // A bias lets a head choose a speech frame by its age alone, whatever the frame holds.
    this.key = new Linear(init, source, inner, { bias: cross });
    this.value = new Linear(init, source, inner, NO_BIAS);
    this.output = residualProjection(init, inner, config);
  }

  /** For a stream that adds at most `most` keys at a time. */
  createCache(most: number): KvCache {
    const { device, shape } = this.key.weight;
    return new KvCache(device, { capacity: this.window + most - 1, width: shape[0] });
  }

  /** Projects `source` [batch, length, width] to keys and values, added to the cache if any. */
  remember(source: Tensor, keyPositions: Tensor, cache?: KvCache): Memory {
    const { heads, window } = this;
    const normed = this.sourceNorm?.forward(source) ?? source;
    const keys = this.rotate(this.key.forward(normed), keyPositions);
    const values = this.value.forward(normed);
    cache?.append(keys, values, keyPositions);
    return (queries, queryPositions) =>
      cache
        ? cache.attend(queries, { heads, window, queryPositions })
        : attention(queries, keys, values, { heads, window, queryPositions, keyPositions });
  }

  recall(normed: Tensor, positions: Tensor, memory: Memory): Tensor {
    const queries = this.rotate(this.query.forward(normed), positions);
    return this.output.forward(memory(queries, positions));
  }

  private rotate(x: Tensor, positions: Tensor): Tensor {
    return this.rotates ? rope(x, positions, { heads: this.heads }) : x;
  }
}

class FeedForward extends Module {
  readonly norm: RMSNorm;
  readonly gate: Linear;
  readonly up: Linear;
  readonly output: Linear;

  constructor(init: Initializer, config: TowerConfig) {
    super();
    this.norm = new RMSNorm(init, config.width);
    this.gate = new Linear(init, config.width, config.hidden, NO_BIAS);
    this.up = new Linear(init, config.width, config.hidden, NO_BIAS);
    this.output = residualProjection(init, config.hidden, config);
  }

  forward(x: Tensor): Tensor {
    const normed = this.norm.forward(x);
    return this.output.forward(swiglu(this.gate.forward(normed), this.up.forward(normed)));
  }
}

/** Starts small, so that the residual stream's size does not grow with the tower's depth. */
function residualProjection(init: Initializer, inputs: number, config: TowerConfig): Linear {
  const deviation = (9 * inputs * config.blocks) ** -0.5;
  return new Linear(init, inputs, config.width, { bias: false, deviation });
}

class Block extends Module {
  readonly motion: Attention | undefined;
  readonly speech: Attention | undefined;
  readonly feedForward: FeedForward;

  constructor(init: Initializer, config: TowerConfig) {
    super();
    if (config.selfAttention) this.motion = new Attention(init, config, 'motion');
    if (config.crossAttention) this.speech = new Attention(init, config, 'speech');
    this.feedForward = new FeedForward(init, config);
  }
}

/** What one block remembers of a stream. */
export interface BlockCaches {
  motion?: KvCache;
  speech?: KvCache;
}

/** The speech that each block has heard, from `MotionTower.listen`. */
export type Hearing = (Memory | undefined)[];

export class MotionTower extends Module {
  readonly layout: TokenLayout;
  readonly embedding: Embedding;
  readonly slots: Embedding | undefined;
  readonly blocks: Block[];
  readonly norm: RMSNorm;
  /** The next code's logits. Tags are never predicted, so it has no rows for them. */
  readonly head: Linear;
  /** Whether the person whose code this is is talking. */
  readonly voice: Linear;

  constructor(init: Initializer, config: DyaPlexConfig) {
    super();
    const { tower } = config;
    this.layout = new TokenLayout(config);
    const { tags, stepLength } = this.layout;
    this.embedding = new Embedding(init, tags[1] + 1, tower.width);
    if (tower.slotEmbedding) this.slots = new Embedding(init, stepLength, tower.width);
    this.blocks = Array.from({ length: tower.blocks }, () => new Block(init, tower));
    this.norm = new RMSNorm(init, tower.width);
    this.head = new Linear(init, tower.width, tags[0], NO_BIAS);
    this.voice = new Linear(init, tower.width, 1);
  }

  createCaches(): BlockCaches[] {
    return this.blocks.map(({ motion, speech }) => ({
      motion: motion?.createCache(this.layout.stepLength),
      speech: speech?.createCache(1),
    }));
  }

  /**
   * Takes a speech tower's states, one [batch, frames, speechWidth] a layer, and their int32 frame
   * numbers. Block l hears layer l, or the last if there are fewer.
   */
  listen(layers: readonly Tensor[], frames: Tensor, caches?: BlockCaches[]): Hearing {
    return this.blocks.map(({ speech }, l) =>
      speech?.remember(layers[Math.min(l, layers.length - 1)], frames, caches?.[l].speech),
    );
  }

  /** int32 tokens [batch, length] at positions [length] -> [batch, length, width], for the heads. */
  forward(tokens: Tensor, positions: Tensor, hearing: Hearing, caches?: BlockCaches[]): Tensor {
    const { stepLength } = this.layout;
    // Time-aligned RoPE (equation 2): to the speech, all of a frame's tokens stand at one time.
    const frames = floorDiv(positions, stepLength);
    let x = this.embedding.forward(tokens);
    if (this.slots) x = add(x, this.slots.forward(mod(positions, stepLength)));
    const pass = (x: Tensor, { motion, speech, feedForward }: Block, l: number): Tensor => {
      if (motion) {
        const normed = motion.norm.forward(x);
        const past = motion.remember(normed, positions, caches?.[l].motion);
        x = add(x, motion.recall(normed, positions, past));
      }
      const heard = hearing[l];
      if (speech && heard) x = add(x, speech.recall(speech.norm.forward(x), frames, heard));
      return add(x, feedForward.forward(x));
    };
    this.blocks.forEach((block, l) => (x = recomputable(x, (input) => pass(input, block, l))));
    return this.norm.forward(x);
  }
}
