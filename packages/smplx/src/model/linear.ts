// The two products of which a body model is made.
import type { SparseRows } from './model.js';

/**
 * Adds blend shapes to `points`, [V, 3]. `directions` is [V, 3, width], and `amounts` weigh its
 * columns from `first` on. This loop is nearly all of the time that a pose takes.
 */
export function addBlendShapes(
  points: Float32Array,
  directions: Float32Array,
  amounts: Float64Array,
  first = 0,
): void {
  const width = directions.length / points.length;
  const count = amounts.findLastIndex((amount) => amount !== 0) + 1;
  for (let at = 0; at < points.length; at += 3) {
    const xs = at * width + first;
    const ys = xs + width;
    const zs = ys + width;
    let x = 0;
    let y = 0;
    let z = 0;
    for (let i = 0; i < count; i++) {
      const amount = amounts[i];
      x += amount * directions[xs + i];
      y += amount * directions[ys + i];
      z += amount * directions[zs + i];
    }
    points[at] += x;
    points[at + 1] += y;
    points[at + 2] += z;
  }
}

/** [rows, 3] the matrix times `points`, [columns, 3]. */
export function regress(
  { starts, columns, values }: SparseRows,
  points: Float32Array,
): Float32Array {
  return new Float32Array(3 * (starts.length - 1)).map((_, at) => {
    const [row, axis] = [Math.floor(at / 3), at % 3];
    let sum = 0;
    for (let i = starts[row]; i < starts[row + 1]; i++)
      sum += values[i] * points[3 * columns[i] + axis];
    return sum;
  });
}
