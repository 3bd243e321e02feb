// The full-duplex motion tower (DyaPlex 4.2).
import {
  add,
  Embedding,
  floorDiv,
  Linear,
  mod,
  Module,
  Projection,
  recomputable,
  reshape,
  RMSNorm,
  type Initializer,
  type KvCache,
  type Tensor,
} from '@dyad/core-tensor';
import { Block, type Memory } from './blocks.js';
import type { DyaPlexConfig } from './config.js';
import { DepthTransformer } from './depth.js';
import { TokenLayout } from './layout.js';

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
  /** In depth decoding, makes one step of a frame's worth of tokens. */
  readonly input: Linear | undefined;
  readonly blocks: Block[];
  readonly norm: RMSNorm;
  readonly depth: DepthTransformer | undefined;
  /** The next code's logits. Tags are never predicted, so it has no rows for them. */
  readonly head: Linear;
  /** Whether the person whose code this is is talking. */
  readonly voice: Linear;
  /** `head`, on what `forward` gives, or in depth decoding on what `depth` gives. */
  readonly logits: Projection;
  private readonly merge: Projection | undefined;
  private readonly stepsAFrame: number;

  constructor(init: Initializer, config: DyaPlexConfig) {
    super();
    const { tower } = config;
    this.layout = new TokenLayout(config);
    const { tags, stepLength, drawn } = this.layout;
    const byDepth = tower.decoding === 'depth';
    this.stepsAFrame = byDepth ? 2 : stepLength;
    // Side by side in one step, tokens can be narrow.
    const tokenWidth = byDepth ? Math.ceil(tower.width / 4) : tower.width;
    const motionWindow = Math.ceil((tower.motionWindow * this.stepsAFrame) / stepLength);
    const own = { ...tower, motionWindow };
    this.embedding = new Embedding(init, tags[1] + 1, tokenWidth);
    if (byDepth) {
      this.input = new Linear(init, stepLength * tokenWidth, tower.width, { bias: false });
      this.merge = new Projection([this.input]);
      this.depth = new DepthTransformer(init, tower, drawn.length, tokenWidth);
    } else if (tower.slotEmbedding) this.slots = new Embedding(init, stepLength, tower.width);
    this.blocks = Array.from({ length: tower.blocks }, () => new Block(init, own));
    this.norm = new RMSNorm(init, tower.width);
    this.head = new Linear(init, tower.width, tags[0], { bias: false });
    this.voice = new Linear(init, tower.width, 1);
    this.logits = new Projection([this.head], this.depth?.norm);
  }

  createCaches(): BlockCaches[] {
    return this.blocks.map(({ motion, speech }) => ({
      motion: motion?.createCache(this.stepsAFrame),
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

  /**
   * The int32 tokens of steps at positions [length] -> [batch, length, width]. In flat decoding they
   * are [batch, length]. In depth decoding a step reads the two turns before its own: [batch, length, stepLength].
   */
  forward(tokens: Tensor, positions: Tensor, hearing: Hearing, caches?: BlockCaches[]): Tensor {
    const { stepLength } = this.layout;
    // Time-aligned RoPE (equation 2): to the speech, all of a frame's tokens stand at one time.
    const frames = floorDiv(positions, this.stepsAFrame);
    let x = this.embedding.forward(tokens);
    if (this.merge) x = this.merge.forward(reshape(x, [...tokens.shape.slice(0, 2), -1]));
    if (this.slots) x = add(x, this.slots.forward(mod(positions, stepLength)));
    this.blocks.forEach((block, l) => {
      const context = { positions, frames, heard: hearing[l], cache: caches?.[l].motion };
      x = recomputable(x, (input) => block.forward(input, context));
    });
    return this.norm.forward(x);
  }
}
