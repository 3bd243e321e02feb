import { at, clear, get, keep, mad, put, splat, sumLanes } from '../shared/simd.as';

/** Terms are added in blocks of this many, so that rounding does not grow with their number. */
const BLOCK = 128;

function term(value: v128, square: i32): v128 {
  return square ? f32x4.mul(value, value) : value;
}

function sumRow(row: usize, length: i32, square: i32): f64 {
  let total: f64 = 0;
  for (let start = 0; start < length; start += BLOCK) {
    const end = min(start + BLOCK, length);
    let block = splat(0);
    for (let i = start; i < end; i += 4) {
      block = f32x4.add(block, term(keep(get(row, i), i, end, 0), square));
    }
    total += sumLanes(block);
  }
  return total;
}

function sumColumns(
  x: usize,
  out: usize,
  length: i32,
  inner: i32,
  columns: i32,
  scale: f32,
  square: i32,
): void {
  clear(out, columns);
  for (let start = 0; start < length; start += BLOCK) {
    const end = min(start + BLOCK, length);
    for (let column = 0; column < columns; column += 4) {
      let block = splat(0);
      for (let i = start; i < end; i++)
        block = f32x4.add(block, term(get(x, i * inner + column), square));
      put(out, column, columns, mad(block, splat(scale), get(out, column)));
    }
  }
}

/**
 * @kernel [outer, length, inner] -> [outer, inner]
 * @parallel items: outer * inner, step: inner > 1 ? 16 : 1, work: 2 * outer * length * inner
 */
export function sum(
  x: usize,
  out: usize,
  outer: i32,
  length: i32,
  inner: i32,
  scale: f32,
  square: i32,
  from: i32,
  to: i32,
): void {
  for (let item = from; item < to;) {
    const column = item % inner;
    const columns = min(inner - column, to - item);
    const source = at(x, (item - column) * length + column);
    if (inner == 1) store<f32>(at(out, item), <f32>(sumRow(source, length, square) * scale));
    else sumColumns(source, at(out, item), length, inner, columns, scale, square);
    item += columns;
  }
}
