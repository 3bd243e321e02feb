import { COLUMNS, DEPTH, gemm } from '../matmul/gemm.as';
import { ZEROS } from '../matmul/panels.as';
import { dotRows, WEIGHT_ROWS } from '../matmul/rows.as';
import { FAULT_INDEX } from '../shared/faults.as';
import { F32 } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { at, clear, copyRow } from '../shared/simd.as';
import { expand } from './expand.as';
import { BLOCK, blockAt, Q8 } from './layout.as';
import { dotHeld, HELD_BLOCKS, holdBlocks } from './levels.as';

/** As many expanded weights as `gemm` packs at a time. */
const panel = scratch(COLUMNS * DEPTH);

/** out [count] = one row of x times `count` rows from block `first` */
function multiplyRow(
  format: i32,
  x: usize,
  words: usize,
  grids: usize,
  first: i32,
  count: i32,
  blocks: i32,
  out: usize,
): void {
  clear(out, count);
  if (format < Q8) {
    dotRows(format, x, blockAt(format, words, first), count, blocks * BLOCK, out);
    return;
  }
  for (let block = 0; block < blocks; block += HELD_BLOCKS) {
    const length = min(HELD_BLOCKS, blocks - block);
    holdBlocks(format, at(x, block * BLOCK), length);
    for (let j = 0; j < count; j++) {
      const sum = dotHeld(format, words, grids, first + j * blocks + block, length);
      store<f32>(at(out, j), load<f32>(at(out, j)) + sum);
    }
  }
}

/**
 * @kernel x [m, blocks * BLOCK] times the transpose of n rows from `firstRow`, for a small m.
 * @parallel items: n, step: 16, work: (m + 1) * n * blocks * 32
 */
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
  from: i32,
  to: i32,
): void {
  const atOnce = m == 1 ? to - from : WEIGHT_ROWS;
  for (let j = from; j < to; j += atOnce) {
    const first = (firstRow + j) * blocks;
    for (let i = 0; i < m; i++) {
      const sums = at(out, i * pitch + firstOutput + j);
      multiplyRow(
        format,
        at(x, i * blocks * BLOCK),
        words,
        grids,
        first,
        min(atOnce, to - j),
        blocks,
        sums,
      );
    }
  }
}

/**
 * @kernel The same for many rows: each quantised weight is expanded once, into a panel that stays in the cache.
 * @parallel items: n, step: 32, work: m * n * blocks * 32
 */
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
  from: i32,
  to: i32,
): void {
  const k = blocks * BLOCK;
  if (format < Q8) {
    const weights = blockAt(format, words, (firstRow + from) * blocks);
    gemm(
      x,
      k,
      1,
      format,
      weights,
      k,
      1,
      at(out, firstOutput + from),
      pitch,
      ZEROS,
      0,
      m,
      to - from,
      k,
    );
    return;
  }
  for (let left = from; left < to; left += COLUMNS) {
    const columns = min(COLUMNS, to - left);
    const sums = at(out, firstOutput + left);
    for (let block = 0; block < blocks; block += DEPTH / BLOCK) {
      const count = min(DEPTH / BLOCK, blocks - block);
      for (let j = 0; j < columns; j++)
        expand(
          format,
          words,
          grids,
          (firstRow + left + j) * blocks + block,
          count,
          at(panel, j * DEPTH),
        );
      gemm(
        at(x, block * BLOCK),
        k,
        1,
        F32,
        panel,
        DEPTH,
        1,
        sums,
        pitch,
        block ? sums : ZEROS,
        block ? pitch : 0,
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
