import { multiplyFewRows } from '../matmul/few-rows.as';
import { COLUMNS, DEPTH, gemm } from '../matmul/gemm.as';
import { ZEROS } from '../matmul/panels.as';
import { dotRows } from '../matmul/rows.as';
import { FAULT_INDEX } from '../shared/faults.as';
import { scratch } from '../shared/scratch.as';
import { at, clear, copyRow } from '../shared/simd.as';
import { expand } from './expand.as';
import { BLOCK, blockAt, Q8 } from './layout.as';
import { dotHeld, HELD_BLOCKS, holdBlocks } from './levels.as';

/** As many expanded weights as `gemm` packs at a time. */
const panel = scratch(COLUMNS * DEPTH);

/** out [count] += one row of x times `count` rows from block `first` */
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
 * @kernel x [m, blocks * BLOCK] times the transpose of n rows from `firstRow`, for m up to 32.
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
  const first = (firstRow + from) * blocks;
  const width = blocks * BLOCK;
  out = at(out, firstOutput + from);
  for (let i = 0; i < m; i++) clear(at(out, i * pitch), to - from);
  if (m == 1) multiplyRow(format, x, words, grids, first, to - from, blocks, out);
  else
    multiplyFewRows(
      format,
      x,
      m,
      width,
      blockAt(format, words, first),
      at(grids, first),
      to - from,
      out,
      pitch,
    );
}

/**
 * @kernel The same for many rows: each weight is expanded once, into a panel that stays in the cache.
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
        blocks * BLOCK,
        1,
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
