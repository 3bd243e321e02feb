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
  const width = Math.round(directions.length / points.length);
  const count = amounts.findLastIndex((amount) => amount !== 0) + 1;
  for (let at = 0; at < points.length; at += 3) {
    let x = 0;
    let y = 0;
    let z = 0;
    let i = 0;
    let xs = at * width + first;
    // Three columns a turn take little over half the time of one.
    for (; i + 2 < count; i += 3, xs += 3) {
      const a = amounts[i];
      const b = amounts[i + 1];
      const c = amounts[i + 2];
      const ys = xs + width;
      const zs = ys + width;
      x += a * directions[xs] + b * directions[xs + 1] + c * directions[xs + 2];
      y += a * directions[ys] + b * directions[ys + 1] + c * directions[ys + 2];
      z += a * directions[zs] + b * directions[zs + 1] + c * directions[zs + 2];
    }
    for (; i < count; i++, xs++) {
      x += amounts[i] * directions[xs];
      y += amounts[i] * directions[xs + width];
      z += amounts[i] * directions[xs + 2 * width];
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
