// A product with too few rows of x to pay for packing the weights. Those stream past once, a short
// piece at a time, so that memory fetches the next piece while every row of x meets this one.
import { expand } from '../packed/expand.as';
import { BLOCK } from '../packed/layout.as';
import { F32 } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { at, clear, get, mad, sumEach } from '../shared/simd.as';
import { addToQuarters, rowOfQuarter } from './rows.as';

const MOST_ROWS = 32;
/** How much of each row of x is held at a time, and the length of a piece. */
const SPAN = 4096;
const PIECE = 128;

/** [rows / 4, span / 4, 4 rows, 4], so that one address serves four rows. */
const held = scratch(MOST_ROWS * SPAN);
/** [rows of x, 4 rows of weights, 4 lanes] */
const sums = scratch(MOST_ROWS * 16);
/** [4, PIECE] */
const expanded = scratch(4 * PIECE);

/** The last row fills up the last four. */
function hold(x: usize, stride: i32, m: i32, span: i32): void {
  for (let row = 0; row < ((m + 3) & ~3); row++) {
    const source = at(x, min(row, m - 1) * stride);
    let to = at(held, (row & ~3) * span + 4 * (row & 3));
    for (let i = 0; i < span; i += 4, to += 64) v128.store(to, get(source, i));
  }
}

/** Adds four held rows times two rows of weights to two columns of `sums`. */
function multiplyPair(x: usize, a: usize, b: usize, length: i32, out: usize): void {
  let a0 = v128.load(out),
    b0 = v128.load(out, 16),
    a1 = v128.load(out, 64),
    b1 = v128.load(out, 80);
  let a2 = v128.load(out, 128),
    b2 = v128.load(out, 144),
    a3 = v128.load(out, 192),
    b3 = v128.load(out, 208);
  const end = at(a, length);
  do {
    const first = v128.load(a);
    const second = v128.load(b);
    let values = v128.load(x);
    a0 = mad(values, first, a0);
    b0 = mad(values, second, b0);
    values = v128.load(x, 16);
    a1 = mad(values, first, a1);
    b1 = mad(values, second, b1);
    values = v128.load(x, 32);
    a2 = mad(values, first, a2);
    b2 = mad(values, second, b2);
    values = v128.load(x, 48);
    a3 = mad(values, first, a3);
    b3 = mad(values, second, b3);
    x += 64;
    a += 16;
    b += 16;
  } while (a < end);
  v128.store(out, a0);
  v128.store(out, b0, 16);
  v128.store(out, a1, 64);
  v128.store(out, b1, 80);
  v128.store(out, a2, 128);
  v128.store(out, b2, 144);
  v128.store(out, a3, 192);
  v128.store(out, b3, 208);
}

/** The floats of the weights from element `first`: where they lie, or expanded into a `slot`. */
function pieceOf(
  format: i32,
  words: usize,
  grids: usize,
  first: i32,
  length: i32,
  slot: i32,
): usize {
  if (format == F32) return at(words, first);
  expand(format, words, grids, first / BLOCK, length / BLOCK, at(expanded, slot * PIECE));
  return at(expanded, slot * PIECE);
}

/** out [m, count] += x [m, k] times the transpose of weights [count, k], where k is a multiple of 4. */
export function multiplyFewRows(
  format: i32,
  x: usize,
  m: i32,
  k: i32,
  words: usize,
  grids: usize,
  count: i32,
  out: usize,
  outRow: i32,
): void {
  for (let front = 0; front < k; front += SPAN) {
    const span = min(SPAN, k - front);
    hold(at(x, front), k, m, span);
    for (let j = 0; 4 * j < count; j++) {
      clear(sums, 16 * ((m + 3) & ~3));
      for (let done = 0; done < span;) {
        const length =
          span - done < 2 * PIECE && format == F32 ? span - done : min(PIECE, span - done);
        const first = front + done;
        const a = pieceOf(format, words, grids, first + k * j, length, 0);
        const b = pieceOf(format, words, grids, first + k * rowOfQuarter(1, j, count), length, 1);
        const c = pieceOf(format, words, grids, first + k * rowOfQuarter(2, j, count), length, 2);
        const d = pieceOf(format, words, grids, first + k * rowOfQuarter(3, j, count), length, 3);
        for (let row = 0; row < m; row += 4) {
          const rows = at(held, row * span + 4 * done);
          multiplyPair(rows, a, b, length, at(sums, 16 * row));
          multiplyPair(rows, c, d, length, at(sums, 16 * row + 8));
        }
        done += length;
      }
      for (let row = 0, lanes = sums; row < m; row++, lanes += 64) {
        const to = at(out, row * outRow);
        const total = sumEach(get(lanes, 0), get(lanes, 4), get(lanes, 8), get(lanes, 12));
        addToQuarters(to, j, count, total);
      }
    }
  }
}
