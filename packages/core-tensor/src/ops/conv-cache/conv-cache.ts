import type { Device } from '../../device.js';
import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import {
  dispatch,
  expectIntegers,
  expectType,
  kernel,
  mismatch,
  threads,
  willOverwrite,
} from '../../operation.js';
import { sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { fill } from '../fill/fill.js';

const slide = kernel(routines.slideWindows, (args) => {
  dispatch(shaders.slideWindows, args, threads(args.out.size));
  dispatch(shaders.keepOverlap, { ...args, windows: args.out }, threads(args.past.size));
});

export interface ConvCacheOptions {
  taps: number;
  /** Less than `taps`, or there would be nothing to keep. 1 by default. */
  stride?: number;
  channels: number;
  batch?: number;
}

/**
 * What a causal convolution remembers of a stream. It cuts the stream into windows, and `linear`
 * with weights [out, taps * channels] does the rest. Its use can be recorded, and has no gradient.
 */
export class ConvCache {
  /** [batch, taps - stride, channels]: the inputs that the next window starts with; zeros at first. */
  readonly past: Tensor;
  private readonly stride: number;

  constructor(device: Device, { taps, stride = 1, channels, batch = 1 }: ConvCacheOptions) {
    expectIntegers('ConvCache', 1, { stride, channels, batch });
    expectIntegers('ConvCache', stride + 1, { taps });
    this.stride = stride;
    this.past = device.zeros([batch, taps - stride, channels]).keep();
  }

  /** The next inputs [batch, n * stride, channels] -> their windows [batch, n, taps * channels]. */
  slide(x: Tensor): Tensor {
    const { past, stride } = this;
    const [batch, kept, channels] = past.shape;
    const count = Math.floor(x.shape[1] / stride);
    expectType('ConvCache', 'float32', { x });
    if (!count || !sameShape(x.shape, [batch, count * stride, channels])) {
      throw mismatch('ConvCache', `x [${batch}, n * ${stride}, ${channels}] with n > 0`, { x });
    }
    willOverwrite('ConvCache', past);
    const [overlap, hop] = [kept * channels, stride * channels];
    const out = x.device.empty([batch, count, overlap + hop]);
    return slide({ x, past, out, batch, count, overlap, hop });
  }

  reset(): void {
    fill(this.past, 0);
  }

  dispose(): void {
    this.past.dispose();
  }
}
