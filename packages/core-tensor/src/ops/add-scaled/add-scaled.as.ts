import { at, get, mad, put } from '../shared/simd.as';

/**
 * @kernel out [rows, width] = x + y * scale, where each row of `scale` serves `rowsPerScale` rows.
 * @parallel items: rows, work: 4 * rows * width
 */
export function addScaled(
  x: usize,
  y: usize,
  scale: usize,
  out: usize,
  rows: i32,
  rowsPerScale: i32,
  width: i32,
  from: i32,
  to: i32,
): void {
  for (let row = from; row < to; row++) {
    const start = row * width;
    const factors = at(scale, (row / rowsPerScale) * width);
    for (let i = 0; i < width; i += 4)
      put(at(out, start), i, width, mad(get(y, start + i), get(factors, i), get(x, start + i)));
  }
}
