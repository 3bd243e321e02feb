import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import {
  dispatch,
  emptyLike,
  expectIntegers,
  expectType,
  kernel,
  mismatch,
  operation,
  threads,
} from '../../operation.js';
import { scope } from '../../scope.js';
import type { Tensor } from '../../tensor.js';
import { reshape } from '../layout/layout.js';
import { linear } from '../matmul/matmul.js';
import { floatsFor } from '../shared/floats.js';

const unfold = kernel(routines.unfold, (args) => {
  const { quads, width } = floatsFor(args.channels * args.taps);
  dispatch(shaders.unfold, { ...args, quads }, threads(args.out.size / width));
});
const fold = kernel(routines.fold, (args) => dispatch(shaders.fold, args, threads(args.out.size)));

export interface Conv1dOptions {
  stride?: number;
  dilation?: number;
  /** Frames of zeros on both sides, or [left, right]. A causal layer pads only the left. */
  padding?: number | readonly [left: number, right: number];
}

/**
 * x [batch, time, in] with weight [out, in, taps] and bias [out] -> [batch, frames, out].
 *
 * Each output frame's inputs are laid out in a row, in the order of the weights, which leaves a
 * `linear`: the matrix-vector kernel for a few frames, and the tiled one for a clip.
 */
export function conv1d(
  x: Tensor,
  weight: Tensor,
  bias?: Tensor,
  options: Conv1dOptions = {},
): Tensor {
  const { stride = 1, dilation = 1, padding = 0 } = options;
  const [left, right] = typeof padding === 'number' ? [padding, padding] : padding;
  expectType('conv1d', 'float32', { x, weight, bias });
  expectIntegers('conv1d', 1, { stride, dilation });
  expectIntegers('conv1d', 0, { 'left padding': left, 'right padding': right });
  const [batch, time, channels] = x.shape;
  const [outputs, inputs, taps] = weight.shape;
  if (
    x.shape.length !== 3 ||
    weight.shape.length !== 3 ||
    inputs !== channels ||
    (bias && bias.size !== outputs)
  ) {
    throw mismatch('conv1d', 'x [batch, time, in], weight [out, in, taps] and bias [out]', {
      x,
      weight,
      bias,
    });
  }
  const span = dilation * (taps - 1) + 1;
  if (left + time + right < span) {
    throw mismatch('conv1d', `at least ${span} frames after padding`, { x, padding });
  }
  const frames = Math.floor((left + time + right - span) / stride) + 1;
  const geometry = { batch, time, channels, frames, taps, stride, dilation, left };
  const pointwise = taps === 1 && stride === 1 && frames === time;
  return scope(() => {
    const patches = pointwise
      ? x
      : operation(
          'conv1d',
          { x },
          {
            forward: () =>
              unfold({ ...geometry, x, out: x.device.empty([batch, frames, channels * taps]) }),
            gradient: (dy) => ({ x: () => fold({ ...geometry, dy, out: emptyLike(x) }) }),
          },
        );
    return linear(patches, reshape(weight, [outputs, channels * taps]), bias);
  });
}
