import { at, copyRow } from '../shared/simd.as';

/**
 * @kernel Copies [outer, rows, columns] runs of `inner` words, from strides to a dense block.
 * @parallel items: outer * rows, work: outer * rows * columns * (3 * inner + 10)
 */
export function copy(
  x: usize,
  out: usize,
  outer: i32,
  rows: i32,
  columns: i32,
  inner: i32,
  xOffset: i32,
  xOuter: i32,
  xRow: i32,
  xColumn: i32,
  outOffset: i32,
  outOuter: i32,
  from: i32,
  to: i32,
): void {
  for (let item = from; item < to; item++) {
    const o = item / rows;
    const row = item % rows;
    let destination = at(out, outOffset + o * outOuter + row * columns * inner);
    for (let column = 0; column < columns; column++) {
      const source = at(x, xOffset + o * xOuter + row * xRow + column * xColumn);
      if (inner == 1) store<i32>(destination, load<i32>(source));
      else copyRow(destination, source, inner);
      destination = at(destination, inner);
    }
  }
}
