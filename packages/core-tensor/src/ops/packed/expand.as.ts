// A function of vectors is inlined, so one that is called with a constant format is compiled for it.
import { BF16, F16, F32 } from '../shared/halves.as';
import { at, mad, splat } from '../shared/simd.as';
import { BLOCK, blockAt, levelsOf, lowOf, Q4, Q8, stepOf } from './layout.as';

function expandPair(format: i32, block: usize, n: i32, low: v128, step: v128, out: usize): void {
  const first = levelsOf(format, block, n);
  const second = levelsOf(format, block, n + 1);
  v128.store(at(out, 4 * n), format < Q8 ? first : mad(first, step, low));
  v128.store(at(out, 4 * n), format < Q8 ? second : mad(second, step, low), 16);
}

function expandBlock(format: i32, block: usize, low: v128, step: v128, out: usize): void {
  expandPair(format, block, 0, low, step, out);
  expandPair(format, block, 2, low, step, out);
  expandPair(format, block, 4, low, step, out);
  expandPair(format, block, 6, low, step, out);
}

/** out [count * BLOCK] = the values of `count` blocks from `first` */
export function expand(
  format: i32,
  words: usize,
  grids: usize,
  first: i32,
  count: i32,
  out: usize,
): void {
  const none = splat(0);
  for (let i = first; i < first + count; i++, out = at(out, BLOCK)) {
    const block = blockAt(format, words, i);
    const grid = at(grids, i);
    if (format == Q4) expandBlock(Q4, block, lowOf(grid), stepOf(grid), out);
    else if (format == Q8) expandBlock(Q8, block, lowOf(grid), stepOf(grid), out);
    else if (format == BF16) expandBlock(BF16, block, none, none, out);
    else if (format == F16) expandBlock(F16, block, none, none, out);
    else expandBlock(F32, block, none, none, out);
  }
}
