// The convolutional encoder and decoder of one part. Both see only the past (DyaPlex D.3).
import {
  causalConv1d,
  Conv1d,
  Module,
  type CausalConv1dOptions,
  type ConvHistory,
  type Initializer,
  type Tensor,
} from '@dyad/core-tensor';
import type { CodecConfig } from './config.js';

/** What `Codec.encode` or `Codec.decode` remembers of a stream. */
export type History = ConvHistory;

class CausalConv extends Module {
  /** [to, from, taps] */
  readonly weight: Tensor;
  readonly bias: Tensor | undefined;

  constructor(
    init: Initializer,
    from: number,
    to: number,
    taps: number,
    readonly dilation = 1,
    readonly stride = 1,
  ) {
    super();
    ({ weight: this.weight, bias: this.bias } = new Conv1d(init, from, to, taps));
  }

  run(x: Tensor, options: CausalConv1dOptions): Tensor {
    return causalConv1d(x, this, options);
  }
}

class ResidualUnit extends Module {
  readonly conv1: CausalConv;
  readonly conv2: CausalConv;

  constructor(init: Initializer, width: number, dilation: number) {
    super();
    this.conv1 = new CausalConv(init, width, width, 3, dilation);
    this.conv2 = new CausalConv(init, width, width, 1);
  }

  run(x: Tensor, history?: History): Tensor {
    const hidden = this.conv1.run(x, { history, reluBefore: true, reluAfter: true });
    return this.conv2.run(hidden, { history, residual: x });
  }
}

const convolutionsOf = ({ conv1, conv2 }: ResidualUnit): CausalConv[] => [conv1, conv2];

export class Encoder extends Module {
  readonly input: CausalConv;
  readonly down: CausalConv;
  readonly units: ResidualUnit[];
  readonly output: CausalConv;

  constructor(init: Initializer, channels: number, { width, dilations, codeDim }: CodecConfig) {
    super();
    this.input = new CausalConv(init, channels, width, 3);
    this.down = new CausalConv(init, width, width, 4, 1, 2);
    this.units = dilations.map((dilation) => new ResidualUnit(init, width, dilation));
    this.output = new CausalConv(init, width, codeDim, 3);
  }

  /** [batch, 2 * steps, channels] -> [batch, steps, codeDim] */
  run(frames: Tensor, history?: History): Tensor {
    let x = this.down.run(this.input.run(frames, { history, reluAfter: true }), { history });
    for (const unit of this.units) x = unit.run(x, history);
    return this.output.run(x, { history });
  }

  convolutions(): CausalConv[] {
    return [this.input, this.down, ...this.units.flatMap(convolutionsOf), this.output];
  }
}

export class Decoder extends Module {
  readonly input: CausalConv;
  readonly units: ResidualUnit[];
  readonly up: CausalConv;
  readonly refine: CausalConv;
  readonly output: CausalConv;

  constructor(init: Initializer, channels: number, { width, dilations, codeDim }: CodecConfig) {
    super();
    this.input = new CausalConv(init, codeDim, width, 3);
    this.units = dilations.map((dilation) => new ResidualUnit(init, width, dilation));
    this.up = new CausalConv(init, width, width, 3);
    this.refine = new CausalConv(init, width, width, 3);
    this.output = new CausalConv(init, width, channels, 3);
  }

  /** [batch, steps, codeDim] -> [batch, 2 * steps, channels] */
  run(latent: Tensor, history?: History): Tensor {
    let x = this.input.run(latent, { history, reluAfter: true });
    for (const unit of this.units) x = unit.run(x, history);
    x = this.up.run(x, { history, upsample: 2 });
    return this.output.run(this.refine.run(x, { history, reluAfter: true }), { history });
  }

  convolutions(): CausalConv[] {
    return [this.input, ...this.units.flatMap(convolutionsOf), this.up, this.refine, this.output];
  }
}
