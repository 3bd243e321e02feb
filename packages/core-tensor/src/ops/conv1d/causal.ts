import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import {
  dispatch,
  expectIntegers,
  expectType,
  kernel,
  mismatch,
  willOverwrite,
} from '../../operation.js';
import { scope } from '../../scope.js';
import { sameShape } from '../../shape.js';
import { activeTape } from '../../tape.js';
import type { Tensor } from '../../tensor.js';
import { relu } from '../activation/activation.js';
import { add } from '../arithmetic/arithmetic.js';
import { repeat } from '../layout/layout.js';
import { floatRowsFor } from '../shared/rows.js';
import { conv1d } from './conv1d.js';
import { reachOf, type CausalLayer, type ConvHistory } from './history.js';

/** Up to this many output frames, dispatches cost more than reading the weights for each. */
const FUSED_FRAMES = 8;
/** The floats that the routine has for a stream's inputs, and as many for all patches. */
const WASM_ROOM = 16_384;

const convolve = kernel(routines.causalConv1d, (args) => {
  const rows = args.batch * args.frames * Math.ceil(args.outputs / 4);
  const teams = floatRowsFor(args.x.device, { rows, width: args.channels * args.taps });
  dispatch(shaders.causalConv1d, { ...args, ...teams }, teams.groups);
});

/** What surrounds the convolution, in the order in which it happens. */
export interface CausalConv1dOptions {
  /** Repeats each input frame this many times. */
  upsample?: number;
  reluBefore?: boolean;
  /** The stream so far. Without one, the past is zeros. */
  history?: ConvHistory;
  reluAfter?: boolean;
  /** Is added to the result. */
  residual?: Tensor;
}

/**
 * x [batch, time, in] -> [batch, time * upsample / stride, out], where each output frame sees only
 * the input up to its own end. A few frames of a stream take one dispatch.
 */
export function causalConv1d(
  x: Tensor,
  layer: CausalLayer,
  options: CausalConv1dOptions = {},
): Tensor {
  const { upsample = 1, reluBefore, history, reluAfter, residual } = options;
  const { weight, bias, stride = 1, dilation = 1 } = layer;
  expectType('causalConv1d', 'float32', { x, weight, bias, residual });
  expectIntegers('causalConv1d', 1, { upsample, stride, dilation });
  const [batch, time] = x.shape;
  const [outputs, inputs] = weight.shape;
  const shape = [batch, Math.floor((time * upsample) / stride), outputs];
  if (
    !sameShape(x.shape, [history?.batch ?? batch, time, inputs]) ||
    shape[1] === 0 ||
    weight.shape.length !== 3 ||
    (bias && !sameShape(bias.shape, [outputs])) ||
    (residual && !sameShape(residual.shape, shape))
  ) {
    throw mismatch(
      'causalConv1d',
      `x [${history?.batch ?? 'batch'}, time, in] of at least one stride, weight [out, in, taps], bias [out] and a residual like the result`,
      { x, weight, bias, residual },
    );
  }
  // The history has no room for frames that are left over, so every later output would be wrong.
  if (history && (time * upsample) % stride)
    throw mismatch('causalConv1d', 'whole strides in a piece of a stream', { x, upsample, stride });
  const rows = batch * shape[1];
  const held = inputs * Math.max(reachOf(layer) + time * upsample, rows * weight.shape[2]);
  const fits = rows <= FUSED_FRAMES && (x.device.kind === 'webgpu' || held <= WASM_ROOM);
  if (history && fits && !activeTape())
    return fused(x.device.empty(shape), x, layer, history, options);
  return scope(() => {
    if (upsample > 1) x = repeat(x, 1, upsample);
    if (reluBefore) x = relu(x);
    const padding = [history ? 0 : reachOf(layer), 0] as const;
    const y = conv1d(history?.extend(layer, x) ?? x, weight, bias, { stride, dilation, padding });
    const active = reluAfter ? relu(y) : y;
    return residual ? add(residual, active) : active;
  });
}

function fused(
  out: Tensor,
  x: Tensor,
  layer: CausalLayer,
  history: ConvHistory,
  { upsample = 1, reluBefore = false, reluAfter = false, residual }: CausalConv1dOptions,
): Tensor {
  const { weight, bias, stride = 1, dilation = 1 } = layer;
  const { past, next } = history;
  const [batch, frames, outputs] = out.shape;
  const [, channels, taps] = weight.shape;
  willOverwrite('causalConv1d', next);
  return convolve({
    ...{ x, weight, past, next, out, bias: bias ?? x, residual: residual ?? x },
    ...{ batch, time: x.shape[1], channels, frames, outputs, taps, stride, dilation, upsample },
    reach: reachOf(layer),
    offset: history.offsetOf(layer),
    reluBefore: Number(reluBefore),
    reluAfter: Number(reluAfter),
    hasBias: bias ? 1 : 0,
    hasResidual: residual ? 1 : 0,
  });
}
