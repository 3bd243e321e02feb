// A product whose sides both lie along the depth, as in `linear`. Each output is a dot product that is
// summed in four lanes, so the weights need no transposing: they stream past once, two rows at a time.
import { F32, floatAt, widen } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { addRows, at, get, mad, splat, sumEach } from '../shared/simd.as';
import { ZEROS } from './panels.as';

/** Two rows of weights stay in the first-level cache, and a block of x in the second. */
const DEPTH = 1024;
const ROWS = 64;
/** [ROWS / 4, depth / 4, 4 rows, 4] */
const block = scratch(ROWS * DEPTH);
const widened = scratch(2 * DEPTH);
/** [ROWS, COLUMNS] of results that wait for their addend. An odd number of cache lines, so that a column spreads over the cache. */
const COLUMNS = 112;
const sums = scratch(ROWS * COLUMNS);

/** Below this depth, adding up the lanes costs more than the transposing saves. */
export const LEAST_DOT_DEPTH = 128;

/** Interleaves rows by fours, so that one address steps through them. The last row fills up. */
function interleave(x: usize, xRow: i32, rows: i32, depth: i32): void {
  for (let i = 0, to = block; i < rows; i += 4) {
    const a = at(x, i * xRow);
    const b = at(x, min(i + 1, rows - 1) * xRow);
    const c = at(x, min(i + 2, rows - 1) * xRow);
    const d = at(x, min(i + 3, rows - 1) * xRow);
    for (let step = 0; step < depth; step += 4, to += 64) {
      v128.store(to, get(a, step));
      v128.store(to, get(b, step), 16);
      v128.store(to, get(c, step), 32);
      v128.store(to, get(d, step), 48);
    }
  }
}

/** A row of weights as float32: where it lies, or else in `room`. @inline */
function floatsOf(format: i32, row: usize, depth: i32, room: usize): usize {
  if (format == F32) return row;
  for (let i = 0; i < depth; i += 4)
    v128.store(at(room, i), widen(format, floatAt(format, row, i)));
  return room;
}

/** Stores two rows' results in two columns, `apart` bytes from each other. They may be one column. */
function storeSquare(c: usize, cRow: i32, apart: usize, rows: i32, sums: v128): void {
  v128.store32_lane(c, sums, 0);
  v128.store32_lane(c + apart, sums, 1);
  if (rows < 2) return;
  v128.store32_lane(at(c, cRow), sums, 2);
  v128.store32_lane(at(c, cRow) + apart, sums, 3);
}

/** Two columns of c: the block times the rows `first` and `second`. */
function dotPair(
  first: usize,
  second: usize,
  depth: i32,
  rows: i32,
  c: usize,
  cRow: i32,
  apart: usize,
): void {
  const end = at(first, depth);
  let x = block;
  for (; rows > 2; rows -= 4, c = at(c, 4 * cRow)) {
    let a0 = splat(0),
      b0 = a0,
      a1 = a0,
      b1 = a0;
    let a2 = a0,
      b2 = a0,
      a3 = a0,
      b3 = a0;
    for (let left = first, right = second; left < end; x += 64, left += 16, right += 16) {
      const a = v128.load(left);
      const b = v128.load(right);
      let values = v128.load(x);
      a0 = mad(values, a, a0);
      b0 = mad(values, b, b0);
      values = v128.load(x, 16);
      a1 = mad(values, a, a1);
      b1 = mad(values, b, b1);
      values = v128.load(x, 32);
      a2 = mad(values, a, a2);
      b2 = mad(values, b, b2);
      values = v128.load(x, 48);
      a3 = mad(values, a, a3);
      b3 = mad(values, b, b3);
    }
    storeSquare(c, cRow, apart, 2, sumEach(a0, b0, a1, b1));
    storeSquare(at(c, 2 * cRow), cRow, apart, rows - 2, sumEach(a2, b2, a3, b3));
  }
  if (rows <= 0) return;
  // Half a tile, for the last one or two rows.
  let a0 = splat(0),
    b0 = a0,
    a1 = a0,
    b1 = a0;
  for (; first < end; x += 64, first += 16, second += 16) {
    const a = v128.load(first);
    const b = v128.load(second);
    let values = v128.load(x);
    a0 = mad(values, a, a0);
    b0 = mad(values, b, b0);
    values = v128.load(x, 16);
    a1 = mad(values, a, a1);
    b1 = mad(values, b, b1);
  }
  storeSquare(c, cRow, apart, rows, sumEach(a0, b0, a1, b1));
}

/** c [rows, n] = the block times n rows of weights, `pitch` bytes apart. */
function dotBlock(
  format: i32,
  weights: usize,
  pitch: usize,
  depth: i32,
  rows: i32,
  c: usize,
  cRow: i32,
  n: i32,
): void {
  // One row comes from each half, because memory is fetched ahead only for long runs.
  const half = (n + 1) >> 1;
  for (let j = 0; j < half; j++, weights += pitch) {
    const apart = j + half < n ? <usize>half : 0;
    const first = floatsOf(format, weights, depth, widened);
    const second = floatsOf(format, weights + pitch * apart, depth, at(widened, DEPTH));
    dotPair(first, second, depth, rows, at(c, j), cRow, 4 * apart);
  }
}

/** `gemm` for x [m, k] and weights [n, k] with these pitches, where k is a multiple of 4. */
export function dots(
  x: usize,
  xRow: i32,
  format: i32,
  weights: usize,
  weightRow: i32,
  c: usize,
  cRow: i32,
  addend: usize,
  addendRow: i32,
  m: i32,
  n: i32,
  k: i32,
): void {
  const pitch = floatAt(format, 0, weightRow);
  for (let top = 0; top < m; top += ROWS) {
    const rows = min(ROWS, m - top);
    for (let front = 0; front < k; front += DEPTH) {
      const depth = min(DEPTH, k - front);
      const before = front == 0 ? addend : c;
      const beforeRow = front == 0 ? addendRow : cRow;
      const first = floatAt(format, weights, front);
      interleave(at(x, top * xRow + front), xRow, rows, depth);
      if (before == ZEROS) {
        dotBlock(format, first, pitch, depth, rows, at(c, top * cRow), cRow, n);
        continue;
      }
      for (let left = 0; left < n; left += COLUMNS) {
        const columns = min(COLUMNS, n - left);
        dotBlock(format, first + pitch * left, pitch, depth, rows, sums, COLUMNS, columns);
        for (let i = top; i < top + rows; i++)
          addRows(
            at(c, i * cRow + left),
            at(before, i * beforeRow + left),
            at(sums, (i - top) * COLUMNS),
            columns,
          );
      }
    }
  }
}
