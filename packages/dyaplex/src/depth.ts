// The depth transformer (DyaPlex A.1, after Moshi's), which makes a turn's codes from one state of
// the tower. Each person's codes are a sequence of their own, which runs on from frame to frame.
import {
  concat,
  Linear,
  Module,
  Projection,
  recomputable,
  reshape,
  RMSNorm,
  type Initializer,
  type KvCache,
  type Tensor,
} from '@dyad/core-tensor';
import { Block } from './blocks.js';
import type { TowerConfig } from './config.js';

const BLOCKS = 2;
/** In frames. Motion is smooth, so the best clue to a code is the same code a frame ago. */
const WINDOW = 3;

export class DepthTransformer extends Module {
  /** For each code of a turn: from the embedding of the code before it to the blocks' width. */
  readonly inputs: Linear[];
  readonly blocks: Block[];
  /** The heads read the blocks' output through it. */
  readonly norm: RMSNorm;
  private readonly lifts: Projection[];

  constructor(init: Initializer, config: TowerConfig, codes: number, tokenWidth: number) {
    super();
    const { width, depthBlocks: blocks = BLOCKS } = config;
    const own = { ...config, blocks, motionWindow: WINDOW * codes, crossAttention: false };
    this.inputs = Array.from(
      { length: codes },
      () => new Linear(init, tokenWidth, width, { bias: false }),
    );
    this.blocks = Array.from({ length: blocks }, () => new Block(init, own));
    this.norm = new RMSNorm(init, width);
    this.lifts = this.inputs.map((input) => new Projection([input]));
  }

  /** For one person of a stream. */
  createCaches(): (KvCache | undefined)[] {
    return this.blocks.map(({ motion }) => motion?.createCache(1));
  }

  /**
   * Takes the tower's `states` [people, frames, width] and, for each of the turn's codes from `first`
   * on, the embedded code `before` it [people, frames, tokenWidth]. Gives [people, frames * codes, width].
   */
  forward(
    states: Tensor,
    before: readonly Tensor[],
    positions: Tensor,
    { first = 0, caches }: { first?: number; caches?: (KvCache | undefined)[] } = {},
  ): Tensor {
    const [people, , width] = states.shape;
    const lifted = before.map((code, i) =>
      this.lifts[first + i].forward(code, { residual: states }),
    );
    let x = lifted.length > 1 ? reshape(concat(lifted, 2), [people, -1, width]) : lifted[0];
    this.blocks.forEach((block, l) => {
      x = recomputable(x, (input) => block.forward(input, { positions, cache: caches?.[l] }));
    });
    return x;
  }
}
