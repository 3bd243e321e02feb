// What `matvec.wgsl` does, which also tells what the numbers mean.
import { multiplyWeights } from '../packed/packed.as';
import { rmsNorm } from '../rms-norm/rms-norm.as';
import { rotateHeads } from '../rope/rope.as';
import { scratch } from '../shared/scratch.as';
import { addRows, at } from '../shared/simd.as';
import { swiglu } from '../swiglu/swiglu.as';

/** As `matvec.ts` has them. */
const MOST_ROWS = 32;
const NORMED_FLOATS = 32_768;
const GATED_AT_ONCE = 336;

const normedX = scratch(NORMED_FLOATS);
const ups = scratch(MOST_ROWS * GATED_AT_ONCE);

/**
 * @kernel Each share normalises x for itself, which is quicker than waiting for another thread to.
 * @parallel items: n, step: rotated ? 2 * pairs : 16, work: (m + 1) * (1 + gated) * n * width
 */
export function matvec(
  x: usize,
  words: usize,
  grids: usize,
  gain: usize,
  addend: usize,
  positions: usize,
  turns: usize,
  out: usize,
  format: i32,
  m: i32,
  n: i32,
  width: i32,
  firstRow: i32,
  normed: i32,
  epsilon: f32,
  gated: i32,
  addendOffset: i32,
  addendPitch: i32,
  rotated: i32,
  pairs: i32,
  period: i32,
  partWidth: i32,
  partStride: i32,
  pitch: i32,
  firstOutput: i32,
  from: i32,
  to: i32,
): void {
  if (m > MOST_ROWS || (normed && m * width > NORMED_FLOATS)) unreachable();
  if (normed) {
    rmsNorm(x, gain, normedX, m, width, epsilon, 0, m);
    x = normedX;
  }
  while (from < to) {
    const column = from % partWidth;
    const count = min(min(to - from, partWidth - column), gated ? GATED_AT_ONCE : n);
    let row = at(out, (from / partWidth) * partStride + firstOutput + column);
    multiplyWeights(x, m, width, format, words, grids, firstRow + from, count, row, pitch);
    if (gated)
      multiplyWeights(x, m, width, format, words, grids, firstRow + n + from, count, ups, count);
    for (let i = 0; i < m; i++, row = at(row, pitch)) {
      if (gated) swiglu(row, at(ups, i * count), row, count, 0, count);
      if (addendOffset >= 0)
        addRows(row, row, at(addend, addendOffset + i * addendPitch + from), count);
      if (from < rotated)
        rotateHeads(
          row,
          row,
          count / (2 * pairs),
          pairs,
          turns,
          load<i32>(at(positions, i % period)),
        );
    }
    from += count;
  }
}
