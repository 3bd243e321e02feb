// The layout is described in `layout.wgsl`.
import { F32, floatAt, widen } from '../shared/halves.as';

export const Q8 = 3;
export const Q4 = 4;

export const BLOCK = 32;

/** The address of block `index`. */
export function blockAt(format: i32, words: usize, index: i32): usize {
  const bytes = format == Q4 ? 16 : format == Q8 ? 32 : format == F32 ? 128 : 64;
  return words + <usize>index * bytes;
}

/** Quad n of a block before its grid is applied: the levels, or the floats themselves. */
export function levelsOf(format: i32, block: usize, n: i32): v128 {
  if (format < Q8) return widen(format, floatAt(format, block, 4 * n));
  const fields =
    format == Q8
      ? v128.and(i32x4.shr_u(v128.load(block + 16 * (n >> 2)), 8 * (n & 3)), i32x4.splat(255))
      : v128.and(i32x4.shr_u(v128.load(block), 4 * n), i32x4.splat(15));
  return f32x4.convert_i32x4_s(fields);
}

export function lowOf(grid: usize): v128 {
  return i32x4.shl(v128.load16_splat(grid), 16);
}

export function stepOf(grid: usize): v128 {
  return i32x4.shl(v128.load16_splat(grid, 2), 16);
}
