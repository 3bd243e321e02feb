// What `causal-conv1d.wgsl` does, which also tells what the numbers mean.
import { multiplyWeights } from '../packed/packed.as';
import { F32 } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { addRows, at, copyRow, get, put, splat } from '../shared/simd.as';
import { unfold } from './conv1d.as';

/** As `causal.ts` has it. */
const ROOM = 16_384;
/** One stream's past and then its input, [reach + time * upsample, channels], and their patches. */
const extended = scratch(ROOM);
const patches = scratch(ROOM);

/** `out` may be x. */
function rectify(out: usize, x: usize, length: i32): void {
  for (let i = 0; i < length; i += 4) put(out, i, length, f32x4.pmax(get(x, i), splat(0)));
}

/**
 * @kernel Each share lays out the patches for itself.
 * @parallel items: outputs, step: 16, work: batch * (frames + 1) * outputs * channels * taps
 */
export function causalConv1d(
  x: usize,
  weight: usize,
  bias: usize,
  residual: usize,
  past: usize,
  next: usize,
  out: usize,
  batch: i32,
  time: i32,
  channels: i32,
  frames: i32,
  outputs: i32,
  taps: i32,
  stride: i32,
  dilation: i32,
  reach: i32,
  offset: i32,
  upsample: i32,
  reluBefore: i32,
  reluAfter: i32,
  hasBias: i32,
  hasResidual: i32,
  from: i32,
  to: i32,
): void {
  const width = channels * taps;
  const length = reach + time * upsample;
  const count = to - from;
  if (max(length * channels, batch * frames * width) > ROOM) unreachable();
  for (let b = 0; b < batch; b++, offset += reach * channels) {
    copyRow(extended, at(past, offset), reach * channels);
    for (let t = reach; t < length; t++) {
      const frame = at(x, (b * time + (t - reach) / upsample) * channels);
      if (reluBefore) rectify(at(extended, t * channels), frame, channels);
      else copyRow(at(extended, t * channels), frame, channels);
    }
    if (from == 0)
      copyRow(at(next, offset), at(extended, (length - reach) * channels), reach * channels);
    const rows = at(patches, b * frames * width);
    unfold(extended, rows, 1, length, channels, frames, taps, stride, dilation, 0, 0, frames);
  }
  multiplyWeights(
    patches,
    batch * frames,
    width,
    F32,
    weight,
    weight,
    from,
    count,
    at(out, from),
    outputs,
  );
  for (let first = from; first < batch * frames * outputs; first += outputs) {
    const row = at(out, first);
    if (hasBias) addRows(row, row, at(bias, from), count);
    if (reluAfter) rectify(row, row, count);
    if (hasResidual) addRows(row, row, at(residual, first), count);
  }
}
