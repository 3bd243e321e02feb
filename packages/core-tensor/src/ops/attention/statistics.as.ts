import { at, dot } from '../shared/simd.as';

/**
 * @kernel What the gradients need of each query row: out [rows, 2] = its log sum, dot(dy, y).
 * @parallel items: rows, work: 4 * rows * headDim
 */
export function attentionStatistics(
  logSums: usize,
  y: usize,
  dy: usize,
  out: usize,
  rows: i32,
  headDim: i32,
  from: i32,
  to: i32,
): void {
  for (let row = from; row < to; row++) {
    store<f32>(at(out, 2 * row), load<f32>(at(logSums, row)));
    store<f32>(at(out, 2 * row + 1), dot(at(y, row * headDim), at(dy, row * headDim), headDim));
  }
}
