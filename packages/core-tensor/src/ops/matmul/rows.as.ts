// Products in which rows of weights or keys stream past where they lie, in any float format.
// A function of vectors is inlined, so one that is called with a constant format is compiled for it.
import { BF16, F16, F32, floatAt, halfMask, shrunk } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { at, get, keep, mad, put, splat, sumEach } from '../shared/simd.as';
import { storeTransposed } from './panels.as';

// An f16 is read 2^112 too small. The other factor makes up for half of that, and the sum for the rest.
const BOOST = memory.data<i32>([(127 + 56) << 23]);

function boosted(format: i32, value: v128, boost: v128): v128 {
  return format == F16 ? f32x4.mul(value, boost) : value;
}

function dotEight(first: v128, second: v128, row: usize): v128 {
  return mad(first, v128.load(row), f32x4.mul(second, v128.load(row, 16)));
}

/** The dot products of `x` with four rows. */
export function dotFour(
  format: i32,
  x: usize,
  a: usize,
  b: usize,
  c: usize,
  d: usize,
  length: i32,
): v128 {
  const boost = v128.load32_splat(BOOST);
  const mask = halfMask();
  const step = floatAt(format, 0, 4);
  let s0 = splat(0),
    s1 = s0,
    s2 = s0,
    s3 = s0;
  const end = at(x, length & ~3);
  // Floats need so little work that stepping five addresses would take as long. Halves leave no registers for this.
  if (format == F32) {
    for (const last = at(x, length & ~7); x < last; x += 32, a += 32, b += 32, c += 32, d += 32) {
      const first = v128.load(x);
      const second = v128.load(x, 16);
      s0 = f32x4.add(s0, dotEight(first, second, a));
      s1 = f32x4.add(s1, dotEight(first, second, b));
      s2 = f32x4.add(s2, dotEight(first, second, c));
      s3 = f32x4.add(s3, dotEight(first, second, d));
    }
  }
  for (; x < end; x += 16, a += step, b += step, c += step, d += step) {
    const values = boosted(format, v128.load(x), boost);
    s0 = mad(values, shrunk(format, a, mask), s0);
    s1 = mad(values, shrunk(format, b, mask), s1);
    s2 = mad(values, shrunk(format, c, mask), s2);
    s3 = mad(values, shrunk(format, d, mask), s3);
  }
  if (length & 3) {
    const inside = keep(i32x4.splat(-1), 0, length & 3, 0);
    const values = v128.and(boosted(format, v128.load(x), boost), inside);
    s0 = mad(values, v128.and(shrunk(format, a, mask), inside), s0);
    s1 = mad(values, v128.and(shrunk(format, b, mask), inside), s1);
    s2 = mad(values, v128.and(shrunk(format, c, mask), inside), s2);
    s3 = mad(values, v128.and(shrunk(format, d, mask), inside), s3);
  }
  return boosted(format, sumEach(s0, s1, s2, s3), boost);
}

/**
 * Rows are read four at a time, one from each quarter, because memory is fetched ahead only for
 * long runs. Past the end, the last row is read again.
 */
export function rowOfQuarter(quarter: i32, j: i32, count: i32): i32 {
  return min(j + quarter * ((count + 3) >> 2), count - 1);
}

/** The results of four steps through the quarters, and the same quarter by quarter. */
const steps = scratch(16);
const turned = scratch(16);

/** out [count] = rows [count, length] times x [length] */
export function dotRows(
  format: i32,
  x: usize,
  rows: usize,
  count: i32,
  length: i32,
  out: usize,
): void {
  const pitch = floatAt(format, 0, length);
  const quarter = (count + 3) >> 2;
  for (let j = 0; j < quarter; j++) {
    const a = rows + pitch * j;
    const b = rows + pitch * rowOfQuarter(1, j, count);
    const c = rows + pitch * rowOfQuarter(2, j, count);
    const d = rows + pitch * rowOfQuarter(3, j, count);
    let sums: v128;
    if (format == F32) sums = dotFour(F32, x, a, b, c, d, length);
    else if (format == F16) sums = dotFour(F16, x, a, b, c, d, length);
    else sums = dotFour(BF16, x, a, b, c, d, length);
    v128.store(at(steps, 4 * (j & 3)), sums);
    if ((j & 3) < 3 && j + 1 < quarter) continue;
    storeTransposed(turned, 4, get(steps, 0), get(steps, 4), get(steps, 8), get(steps, 12));
    for (let i = 0, row = j & ~3; i < 4 && row < count; i++, row += quarter)
      put(out, row, min((i + 1) * quarter, count), get(turned, 4 * i));
  }
}
