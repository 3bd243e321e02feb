import type { Device } from '../../device.js';
import { expectIntegers } from '../../operation.js';
import type { Tensor } from '../../tensor.js';
import { concat, copyInto, reshape, slice } from '../layout/layout.js';

/** A convolution that sees only the past. */
export interface CausalLayer {
  /** [out, in, taps] */
  readonly weight: Tensor;
  readonly bias?: Tensor;
  readonly stride?: number;
  readonly dilation?: number;
}

/** The earlier input frames that an output needs. */
export const reachOf = ({ weight, stride = 1, dilation = 1 }: CausalLayer): number =>
  (weight.shape[2] - 1) * dilation + 1 - stride;

/**
 * The last inputs of a network's causal convolutions: all that a stream remembers. A piece of the
 * stream runs `causalConv1d` once for each layer, and then `advance()`. Its use can be recorded.
 */
export class ConvHistory {
  /** @internal Each layer's [batch, reach, in] in turn. A kernel cannot write what it reads, so there are two. */
  readonly past: Tensor;
  /** @internal */
  readonly next: Tensor;
  private readonly offsets = new Map<CausalLayer, number>();

  constructor(
    device: Device,
    layers: readonly CausalLayer[],
    readonly batch = 1,
  ) {
    expectIntegers('ConvHistory', 1, { batch });
    let size = 0;
    for (const layer of layers) {
      expectIntegers('ConvHistory', 0, { 'the span less the stride': reachOf(layer) });
      this.offsets.set(layer, size);
      size += batch * reachOf(layer) * layer.weight.shape[1];
    }
    this.past = device.zeros([size]).keep();
    this.next = device.zeros([size]).keep();
  }

  /** Makes the inputs of this piece the past of the next. */
  advance(): void {
    copyInto(this.past, this.next);
  }

  dispose(): void {
    this.past.dispose();
    this.next.dispose();
  }

  /** @internal */
  offsetOf(layer: CausalLayer): number {
    const offset = this.offsets.get(layer);
    if (offset === undefined) throw new Error('This history belongs to another network.');
    return offset;
  }

  /** @internal Puts the remembered frames before `x`, and keeps the end of the two for the next piece. */
  extend(layer: CausalLayer, x: Tensor): Tensor {
    const [offset, reach] = [this.offsetOf(layer), reachOf(layer)];
    if (reach === 0) return x;
    const [batch, , channels] = x.shape;
    const tail = slice(this.past, 0, offset, offset + batch * reach * channels);
    const extended = concat([reshape(tail, [batch, reach, channels]), x], 1);
    copyInto(this.next, slice(extended, 1, -reach), offset);
    return extended;
  }
}
