// The blocks of the diffusion transformer: RMSNorm, KQ-norm, RoPE, and modulation by the flow's time.
import {
  add,
  addScaled,
  attention,
  layerNorm,
  Linear,
  Module,
  RMSNorm,
  rope,
  scope,
  slice,
  swiglu,
  type Initializer,
  type Tensor,
} from '@dyad/core-tensor';
import type { FlowConfig } from './config.js';

const NO_BIAS = { bias: false };
/** Modulation starts at zero, so that a new block changes nothing. */
export const ZEROS = { deviation: 0 };

/** x times `1 + scale` */
export const scaled = (x: Tensor, scale: Tensor): Tensor => addScaled(x, x, scale);

/** KQ-norm as in Lumina-Next: across all heads together. */
class LayerNorm extends Module {
  readonly weight: Tensor;
  readonly bias: Tensor;

  constructor(init: Initializer, width: number) {
    super();
    this.weight = init.constant([width], 1);
    this.bias = init.constant([width], 0);
  }

  forward(x: Tensor): Tensor {
    return layerNorm(x, this.weight, this.bias);
  }
}

class Attention extends Module {
  readonly query: Linear;
  readonly key: Linear;
  readonly value: Linear;
  readonly output: Linear;
  readonly queryNorm: LayerNorm;
  readonly keyNorm: LayerNorm;

  constructor(
    init: Initializer,
    private readonly config: FlowConfig,
    private readonly reach: number | undefined,
  ) {
    super();
    const { width } = config;
    this.query = new Linear(init, width, width, NO_BIAS);
    this.key = new Linear(init, width, width, NO_BIAS);
    this.value = new Linear(init, width, width, NO_BIAS);
    this.output = new Linear(init, width, width, NO_BIAS);
    this.queryNorm = new LayerNorm(init, width);
    this.keyNorm = new LayerNorm(init, width);
  }

  /** Both are [batch, frames, width], over the same frames. */
  forward(x: Tensor, source = x): Tensor {
    const { reach } = this;
    const { heads } = this.config;
    const frames = x.device.arange(x.shape[1]);
    const q = rope(this.queryNorm.forward(this.query.forward(x)), frames, { heads });
    const k = rope(this.keyNorm.forward(this.key.forward(source)), frames, { heads });
    // The kernel's window ends at the query, so a query stands `reach` frames late to centre it.
    const window = reach !== undefined && {
      queryPositions: add(frames, reach),
      keyPositions: frames,
      window: 2 * reach + 1,
    };
    return this.output.forward(attention(q, k, this.value.forward(source), { heads, ...window }));
  }
}

class FeedForward extends Module {
  readonly gate: Linear;
  readonly up: Linear;
  readonly output: Linear;

  constructor(init: Initializer, { width, hidden }: FlowConfig) {
    super();
    this.gate = new Linear(init, width, hidden, NO_BIAS);
    this.up = new Linear(init, width, hidden, NO_BIAS);
    this.output = new Linear(init, hidden, width, NO_BIAS);
  }

  forward(x: Tensor): Tensor {
    return this.output.forward(swiglu(this.gate.forward(x), this.up.forward(x)));
  }
}

/** A residual branch whose input the time scales, and whose output it gates. */
class Branch extends Module {
  readonly norm: RMSNorm;
  readonly modulation: Linear;

  constructor(
    init: Initializer,
    { width, timeWidth }: FlowConfig,
    readonly layer: Attention | FeedForward,
  ) {
    super();
    this.norm = new RMSNorm(init, width);
    this.modulation = new Linear(init, timeWidth, 2 * width, ZEROS);
  }

  forward(x: Tensor, time: Tensor, memory?: Tensor): Tensor {
    const width = x.shape[2];
    return scope(() => {
      const modulation = this.modulation.forward(time);
      const [scale, gate] = [slice(modulation, 2, 0, width), slice(modulation, 2, width)];
      return addScaled(x, this.layer.forward(scaled(this.norm.forward(x), scale), memory), gate);
    });
  }
}

export class Block extends Module {
  readonly attention: Branch;
  readonly crossAttention: Branch | undefined;
  readonly feedForward: Branch;

  constructor(init: Initializer, config: FlowConfig) {
    super();
    this.attention = new Branch(init, config, new Attention(init, config, config.selfReach));
    if (Object.values(config.conditions).some(({ attended }) => attended)) {
      this.crossAttention = new Branch(
        init,
        config,
        new Attention(init, config, config.crossReach),
      );
    }
    this.feedForward = new Branch(init, config, new FeedForward(init, config));
  }

  /** `x` and `memory` are [batch, frames, width], and `time` is [batch or 1, 1, timeWidth]. */
  forward(x: Tensor, time: Tensor, memory?: Tensor): Tensor {
    x = this.attention.forward(x, time);
    if (this.crossAttention) x = this.crossAttention.forward(x, time, memory);
    return this.feedForward.forward(x, time);
  }
}
