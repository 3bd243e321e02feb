// Functions of vectors are inlined, so one that is called with a constant format is compiled for it.
import { gemm } from '../matmul/gemm.as';
import { FAULT_INDEX } from '../shared/faults.as';
import { BF16, F16, F32 } from '../shared/halves.as';
import { at, clear, copyRow, get, mad, splat, sumLanes } from '../shared/simd.as';
import { BLOCK, blockAt, levelsOf, lowOf, Q4, Q8, stepOf } from './layout.as';

/** As much as `gemm` packs at a time. */
const PANEL = 256;
/** [PANEL, PANEL] */
const panel = memory.data(PANEL * PANEL * 4, 16);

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
function expand(format: i32, words: usize, grids: usize, first: i32, count: i32, out: usize): void {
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

function dotPair(format: i32, x: usize, block: usize, n: i32): v128 {
  const second = f32x4.mul(get(x, 4 * n + 4), levelsOf(format, block, n + 1));
  return mad(get(x, 4 * n), levelsOf(format, block, n), second);
}

function sumPair(x: usize, n: i32): v128 {
  return f32x4.add(get(x, 4 * n), get(x, 4 * n + 4));
}

/** The products of `x` with `count` blocks from `first`, added down to four. */
function dotBlocks(
  format: i32,
  x: usize,
  words: usize,
  grids: usize,
  first: i32,
  count: i32,
): v128 {
  let total = splat(0);
  for (let i = first; i < first + count; i++, x = at(x, BLOCK)) {
    const block = blockAt(format, words, i);
    const front = f32x4.add(dotPair(format, x, block, 0), dotPair(format, x, block, 2));
    const back = f32x4.add(dotPair(format, x, block, 4), dotPair(format, x, block, 6));
    let products = f32x4.add(front, back);
    if (format >= Q8) {
      const inputs = f32x4.add(
        f32x4.add(sumPair(x, 0), sumPair(x, 2)),
        f32x4.add(sumPair(x, 4), sumPair(x, 6)),
      );
      const grid = at(grids, i);
      products = mad(products, stepOf(grid), f32x4.mul(inputs, lowOf(grid)));
    }
    total = f32x4.add(total, products);
  }
  return total;
}

/** @kernel x [m, blocks * BLOCK] times the transpose of n rows from `firstRow`, for a small m. */
export function packedMatvec(
  x: usize,
  words: usize,
  grids: usize,
  out: usize,
  format: i32,
  m: i32,
  n: i32,
  blocks: i32,
  firstRow: i32,
  pitch: i32,
  firstOutput: i32,
): void {
  for (let j = 0; j < n; j++) {
    const first = (firstRow + j) * blocks;
    for (let i = 0; i < m; i++) {
      const row = at(x, i * blocks * BLOCK);
      let sums: v128;
      if (format == Q4) sums = dotBlocks(Q4, row, words, grids, first, blocks);
      else if (format == Q8) sums = dotBlocks(Q8, row, words, grids, first, blocks);
      else if (format == BF16) sums = dotBlocks(BF16, row, words, grids, first, blocks);
      else if (format == F16) sums = dotBlocks(F16, row, words, grids, first, blocks);
      else sums = dotBlocks(F32, row, words, grids, first, blocks);
      store<f32>(at(out, i * pitch + firstOutput + j), sumLanes(sums));
    }
  }
}

/** @kernel The same for many rows: each weight is expanded once, into a panel that stays in the cache. */
export function packedMatmul(
  x: usize,
  words: usize,
  grids: usize,
  out: usize,
  format: i32,
  m: i32,
  n: i32,
  blocks: i32,
  firstRow: i32,
  pitch: i32,
  firstOutput: i32,
): void {
  for (let i = 0; i < m; i++) clear(at(out, i * pitch + firstOutput), n);
  for (let left = 0; left < n; left += PANEL) {
    const columns = min(PANEL, n - left);
    const sums = at(out, firstOutput + left);
    for (let block = 0; block < blocks; block += PANEL / BLOCK) {
      const count = min(PANEL / BLOCK, blocks - block);
      for (let j = 0; j < columns; j++)
        expand(
          format,
          words,
          grids,
          (firstRow + left + j) * blocks + block,
          count,
          at(panel, j * PANEL),
        );
      gemm(
        at(x, block * BLOCK),
        blocks * BLOCK,
        1,
        panel,
        PANEL,
        1,
        sums,
        pitch,
        m,
        columns,
        count * BLOCK,
      );
    }
  }
}

/** @kernel out [count, width] = the rows at ids [count], for the ids from `start` to `end`. */
export function packedGather(
  words: usize,
  grids: usize,
  ids: usize,
  out: usize,
  fault: usize,
  format: i32,
  count: i32,
  entries: i32,
  width: i32,
  blocks: i32,
  start: i32,
  end: i32,
): void {
  const whole = width / BLOCK;
  for (let i = 0; i < count; i++) {
    const id = load<i32>(at(ids, i));
    if (id < 0 || id >= entries) store<i32>(fault, FAULT_INDEX);
    if (id < start || id >= end) continue;
    const first = (id - start) * blocks;
    expand(format, words, grids, first, whole, at(out, i * width));
    expand(format, words, grids, first + whole, blocks - whole, panel);
    copyRow(at(out, i * width + whole * BLOCK), panel, width % BLOCK);
  }
}
