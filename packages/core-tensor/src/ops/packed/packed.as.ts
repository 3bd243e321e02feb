import { gemm } from '../matmul/gemm.as';
import { ZEROS } from '../matmul/panels.as';
import { dotRows } from '../matmul/rows.as';
import { FAULT_INDEX } from '../shared/faults.as';
import { F32, floatAt } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { at, clear, copyRow } from '../shared/simd.as';
import { expand } from './expand.as';
import { BLOCK, Q8 } from './layout.as';
import { dotHeld, HELD_BLOCKS, holdBlocks } from './levels.as';

/** Up to this many rows of x, a tile would be mostly empty. */
const FEW_ROWS = 3;
/** Weight rows that stay in the cache while each of those passes over them. */
const WEIGHT_ROWS = 32;
/** Quantised weights are expanded [COLUMNS, DEPTH] at a time. */
const COLUMNS = 128;
const DEPTH = 512;
const panel = scratch(COLUMNS * DEPTH);

/** out [n] = one row of x times n rows of weights from `firstRow` */
function multiplyRow(
  x: usize,
  width: i32,
  format: i32,
  words: usize,
  grids: usize,
  firstRow: i32,
  n: i32,
  out: usize,
): void {
  if (format < Q8) {
    dotRows(format, x, floatAt(format, words, firstRow * width), n, width, out);
    return;
  }
  clear(out, n);
  const blocks = width / BLOCK;
  for (let block = 0; block < blocks; block += HELD_BLOCKS) {
    const length = min(HELD_BLOCKS, blocks - block);
    holdBlocks(format, at(x, block * BLOCK), length);
    for (let j = 0; j < n; j++) {
      const sum = dotHeld(format, words, grids, (firstRow + j) * blocks + block, length);
      store<f32>(at(out, j), load<f32>(at(out, j)) + sum);
    }
  }
}

/**
 * out [m, n], with this pitch, = x [m, width] times the transpose of n rows of weights from
 * `firstRow`. Float32 weights may have any width, and others whole blocks.
 */
export function multiplyWeights(
  x: usize,
  m: i32,
  width: i32,
  format: i32,
  words: usize,
  grids: usize,
  firstRow: i32,
  n: i32,
  out: usize,
  pitch: i32,
): void {
  if (m <= FEW_ROWS) {
    const atOnce = m == 1 ? n : WEIGHT_ROWS;
    for (let j = 0; j < n; j += atOnce) {
      const count = min(atOnce, n - j);
      for (let i = 0; i < m; i++) {
        const sums = at(out, i * pitch + j);
        multiplyRow(at(x, i * width), width, format, words, grids, firstRow + j, count, sums);
      }
    }
    return;
  }
  if (format < Q8) {
    const weights = floatAt(format, words, firstRow * width);
    gemm(x, width, 1, format, weights, width, 1, out, pitch, ZEROS, 0, m, n, width);
    return;
  }
  const blocks = width / BLOCK;
  for (let left = 0; left < n; left += COLUMNS) {
    const columns = min(COLUMNS, n - left);
    const sums = at(out, left);
    for (let front = 0; front < width; front += DEPTH) {
      const depth = min(DEPTH, width - front);
      const first = (firstRow + left) * blocks + front / BLOCK;
      for (let j = 0; j < columns; j++)
        expand(format, words, grids, first + j * blocks, depth / BLOCK, at(panel, j * depth));
      const before = front ? sums : ZEROS;
      gemm(
        at(x, front),
        width,
        1,
        F32,
        panel,
        depth,
        1,
        sums,
        pitch,
        before,
        front ? pitch : 0,
        m,
        columns,
        depth,
      );
    }
  }
}

/**
 * @kernel x [m, blocks * BLOCK] times the transpose of n rows from `firstRow`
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
  const sums = at(out, firstOutput + from);
  multiplyWeights(
    x,
    m,
    blocks * BLOCK,
    format,
    words,
    grids,
    firstRow + from,
    to - from,
    sums,
    pitch,
  );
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
