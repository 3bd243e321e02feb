import { F32 } from '../shared/halves.as';
import { at, clear, copyRow } from '../shared/simd.as';
import { gemm } from './gemm.as';
import { ZEROS } from './panels.as';
import { dotRows, WEIGHT_ROWS } from './rows.as';

/**
 * @kernel out [batch, m, n] = a b + bias. A negative `biasOffset` means no bias. A share is rows or
 * columns, whichever there are more of, because each share packs all of the other side.
 * @parallel items: batch * Math.max(m, n), step: 16, work: batch * m * n * k
 */
export function matmul(
  a: usize,
  b: usize,
  bias: usize,
  out: usize,
  batch: i32,
  m: i32,
  n: i32,
  k: i32,
  aRow: i32,
  aDepth: i32,
  bColumn: i32,
  bDepth: i32,
  bOffset: i32,
  biasOffset: i32,
  from: i32,
  to: i32,
): void {
  const lines = max(m, n);
  for (let item = from; item < to;) {
    const i = item / lines;
    const first = item % lines;
    const count = min(lines - first, to - item);
    const top = m >= n ? first : 0;
    const left = first - top;
    gemm(
      at(a, i * m * k + top * aRow),
      aRow,
      aDepth,
      F32,
      at(b, bOffset + i * n * k + left * bColumn),
      bColumn,
      bDepth,
      at(out, (i * m + top) * n + left),
      n,
      biasOffset < 0 ? ZEROS : at(bias, biasOffset + left),
      0,
      m >= n ? count : m,
      m >= n ? n : count,
      k,
    );
    item += count;
  }
}

/**
 * @kernel out [m, n] = a [m, k] times the transpose of b [n, k], plus bias, for a small m.
 * @parallel items: n, step: 16, work: (m + 1) * n * k
 */
export function matvec(
  a: usize,
  b: usize,
  bias: usize,
  out: usize,
  m: i32,
  n: i32,
  k: i32,
  bOffset: i32,
  biasOffset: i32,
  from: i32,
  to: i32,
): void {
  const count = to - from;
  b = at(b, bOffset + from * k);
  out = at(out, from);
  for (let i = 0; i < m; i++) {
    if (biasOffset < 0) clear(at(out, i * n), count);
    else copyRow(at(out, i * n), at(bias, biasOffset + from), count);
  }
  const atOnce = m == 1 ? count : WEIGHT_ROWS;
  for (let j = 0; j < count; j += atOnce) {
    for (let i = 0; i < m; i++)
      dotRows(F32, at(a, i * k), at(b, j * k), min(atOnce, count - j), k, at(out, i * n + j));
  }
}
