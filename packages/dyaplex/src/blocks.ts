// A block of the motion tower (DyaPlex 4.2). One code path serves training and streaming: a
// stream only adds caches, in which keys and values outlive the call.
import {
  attention,
  KvCache,
  Linear,
  Module,
  Projection,
  RMSNorm,
  scope,
  type Initializer,
  type Rotation,
  type Tensor,
} from '@dyad/core-tensor';
import type { TowerConfig } from './config.js';

/** What a block's input [batch, length, width] hears in these frames: [batch, length, heads * headDim]. */
export type Memory = (x: Tensor, frames: Tensor) => Tensor;

const NO_BIAS = { bias: false };
/** The usual one would outweigh the squares of Mimi's states. */
const SPEECH_EPSILON = 1e-10;

/** Starts small, so that the residual stream's size does not grow with the tower's depth. */
function residualProjection(init: Initializer, inputs: number, config: TowerConfig): Linear {
  const deviation = (9 * inputs * config.blocks) ** -0.5;
  return new Linear(init, inputs, config.width, { bias: false, deviation });
}

abstract class Attention extends Module {
  readonly norm: RMSNorm;
  readonly sourceNorm: RMSNorm | undefined;
  readonly query: Linear;
  readonly key: Linear;
  readonly value: Linear;
  readonly output: Linear;
  abstract readonly projections: { output: Projection };
  protected readonly heads: number;
  protected readonly window: number;
  private readonly width: number;

  constructor(init: Initializer, config: TowerConfig, over: 'motion' | 'speech') {
    super();
    const cross = over === 'speech';
    this.heads = cross ? config.crossHeads : config.heads;
    this.window = cross ? config.speechWindow : config.motionWindow;
    this.width = this.heads * config.headDim;
    const source = cross ? config.speechWidth : config.width;
    this.norm = new RMSNorm(init, config.width);
    if (cross && config.speechNorm) this.sourceNorm = new RMSNorm(init, source, SPEECH_EPSILON);
    this.query = new Linear(init, config.width, this.width, NO_BIAS);
    // A bias lets a head choose a speech frame by its age alone, whatever the frame holds.
    this.key = new Linear(init, source, this.width, { bias: cross });
    this.value = new Linear(init, source, this.width, NO_BIAS);
    this.output = residualProjection(init, this.width, config);
  }

  /** For a stream that adds at most `most` keys at a time. Beside smaller weights it is f16. */
  createCache(most: number): KvCache {
    const { window, width } = this;
    const precision = (this.projections.output.precision ?? 'f32') === 'f32' ? 'f32' : 'f16';
    return new KvCache(this.norm.weight.device, { capacity: window + most - 1, width, precision });
  }
}

class SelfAttention extends Attention {
  readonly projections = {
    inputs: new Projection([this.query, this.key, this.value], this.norm),
    output: new Projection([this.output]),
  };

  forward(x: Tensor, positions: Tensor, cache?: KvCache): Tensor {
    const { inputs, output } = this.projections;
    const { heads, window } = this;
    const mask = { heads, window, queryPositions: positions };
    const attend = (): Tensor => {
      if (cache) return cache.attend(inputs.toCache(x, cache, { positions, heads }), mask);
      const [queries, keys, values] = inputs.parts(x, { positions, heads, parts: 2 });
      return attention(queries, keys, values, { ...mask, keyPositions: positions });
    };
    return scope(() => output.forward(attend(), { residual: x }));
  }
}

class CrossAttention extends Attention {
  readonly projections = {
    source: new Projection([this.key, this.value], this.sourceNorm),
    query: new Projection([this.query], this.norm),
    output: new Projection([this.output]),
  };
  private readonly rotates: boolean;

  constructor(init: Initializer, config: TowerConfig) {
    super(init, config, 'speech');
    this.rotates = config.crossRope;
  }

  /** Projects `source` [batch, length, speechWidth] to keys and values, added to the cache if any. */
  remember(source: Tensor, keyPositions: Tensor, cache?: KvCache): Memory {
    const { heads, window, projections } = this;
    const [keys, values] = projections.source.parts(source, this.rotation(keyPositions));
    cache?.append(keys, values, keyPositions);
    return (x, positions) => {
      if (cache && this.rotates)
        return projections.query.attend(x, cache, { positions, heads, window });
      const queries = this.queries(x, positions);
      const mask = { heads, window, queryPositions: positions };
      if (cache) return cache.attend(queries, mask);
      return attention(queries, keys, values, { ...mask, keyPositions });
    };
  }

  queries(x: Tensor, frames: Tensor): Tensor {
    return this.projections.query.parts(x, this.rotation(frames))[0];
  }

  forward(x: Tensor, frames: Tensor, heard: Memory): Tensor {
    return this.projections.output.forward(heard(x, frames), { residual: x });
  }

  /** RoPE for the first result of a projection. */
  private rotation(positions: Tensor): Rotation | undefined {
    return this.rotates ? { positions, parts: 1, heads: this.heads } : undefined;
  }
}

class FeedForward extends Module {
  readonly norm: RMSNorm;
  readonly gate: Linear;
  readonly up: Linear;
  readonly output: Linear;
  readonly projections: Record<'hidden' | 'output', Projection>;

  constructor(init: Initializer, config: TowerConfig) {
    super();
    this.norm = new RMSNorm(init, config.width);
    this.gate = new Linear(init, config.width, config.hidden, NO_BIAS);
    this.up = new Linear(init, config.width, config.hidden, NO_BIAS);
    this.output = residualProjection(init, config.hidden, config);
    this.projections = {
      hidden: new Projection([this.gate, this.up], this.norm),
      output: new Projection([this.output]),
    };
  }

  forward(x: Tensor): Tensor {
    const { hidden, output } = this.projections;
    return scope(() => output.forward(hidden.gated(x), { residual: x }));
  }
}

/** Where a block's tokens stand, and what they may look at. */
export interface BlockContext {
  /** int32 [length] */
  positions: Tensor;
  /** The earlier tokens of a stream. */
  cache?: KvCache;
  /** The speech, and the frame of each token in it. */
  heard?: Memory;
  frames?: Tensor;
}

export class Block extends Module {
  readonly motion: SelfAttention | undefined;
  readonly speech: CrossAttention | undefined;
  readonly feedForward: FeedForward;

  constructor(init: Initializer, config: TowerConfig) {
    super();
    if (config.selfAttention) this.motion = new SelfAttention(init, config, 'motion');
    if (config.crossAttention) this.speech = new CrossAttention(init, config);
    this.feedForward = new FeedForward(init, config);
  }

  /** [batch, length, width] -> the same */
  forward(x: Tensor, { positions, cache, heard, frames }: BlockContext): Tensor {
    if (this.motion) x = this.motion.forward(x, positions, cache);
    if (this.speech && heard && frames) x = this.speech.forward(x, frames, heard);
    return this.feedForward.forward(x);
  }
}
