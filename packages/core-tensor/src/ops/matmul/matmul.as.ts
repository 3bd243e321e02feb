import { F32 } from '../shared/halves.as';
import { at } from '../shared/simd.as';
import { gemm } from './gemm.as';
import { ZEROS } from './panels.as';

/**
 * @kernel out [batch, m, n] = a b + bias. A negative `biasOffset` means no bias. A share is rows or columns.
 * @parallel items: batch * (byRows ? m : n), step: byRows ? 8 : 16, work: batch * m * n * k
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
  byRows: i32,
  from: i32,
  to: i32,
): void {
  const lines = byRows ? m : n;
  for (let item = from; item < to;) {
    const i = item / lines;
    const first = item % lines;
    const count = min(lines - first, to - item);
    const top = byRows ? first : 0;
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
      byRows ? count : m,
      byRows ? n : count,
      k,
    );
    item += count;
  }
}
