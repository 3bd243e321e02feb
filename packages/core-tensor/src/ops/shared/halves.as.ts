// 16-bit floats, four at a time.
import { splat } from './simd.as';

// The indices of `PRECISIONS`.
export const F32 = 0;
export const F16 = 1;
export const BF16 = 2;

export const LARGEST_HALF: f32 = 65504;

/** The address of element `index` of floats in any of the three formats. */
export function floatAt(format: i32, base: usize, index: i32): usize {
  return base + ((<usize>index) << (format == F32 ? 2 : 1));
}

// V8 rebuilds a vector constant with several instructions at each use; a load takes one.
const HALF = memory.data<u32>([0x8fffe000, (127 + 112) << 23]);

/** For `shrunk`, to be loaded before a loop. */
export function halfMask(): v128 {
  return v128.load32_splat(HALF);
}

function shifted(format: i32, halves: v128, mask: v128): v128 {
  return format == BF16 ? i32x4.shl(halves, 16) : v128.and(i32x4.shl(halves, 13), mask);
}

/** `widen`, but an f16 only has its fields moved to a float's places. That leaves it 2^112 too small, subnormal or not. */
export function shrunk(format: i32, address: usize, mask: v128): v128 {
  if (format == F32) return v128.load(address);
  return shifted(format, v128.load16x4_s(address), mask);
}

/** `shrunk` of the four floats after those. An offset within the load saves an instruction. */
export function shrunkNext(format: i32, address: usize, mask: v128): v128 {
  if (format == F32) return v128.load(address, 16);
  return shifted(format, v128.load16x4_s(address, 8), mask);
}

/** The four floats at `address`. An f16 that is not finite comes out past `LARGEST_HALF`. */
export function widen(format: i32, address: usize): v128 {
  if (format != F16) return shrunk(format, address, splat(0));
  return f32x4.mul(shrunk(F16, address, halfMask()), v128.load32_splat(HALF + 4));
}

/** Drops the low bits, rounding to the nearest and ties to even. */
function roundOff(bits: v128, dropped: i32): v128 {
  const odd = v128.and(i32x4.shr_u(bits, dropped), i32x4.splat(1));
  const nearlyHalf = i32x4.splat((1 << (dropped - 1)) - 1);
  return i32x4.shr_u(i32x4.add(i32x4.add(bits, nearlyHalf), odd), dropped);
}

/** Four floats as f16 or bf16, in the low 64 bits. */
export function narrow(format: i32, values: v128): v128 {
  let halves = roundOff(values, 16);
  if (format == F16) {
    const size = f32x4.abs(values);
    const normal = roundOff(i32x4.sub(size, i32x4.splat(112 << 23)), 13);
    // Floats just over a half lie 2^-24 apart, as subnormal halves do.
    const subnormal = i32x4.sub(f32x4.add(size, splat(0.5)), splat(0.5));
    const isSubnormal = i32x4.lt_s(size, i32x4.splat((127 - 14) << 23));
    const sign = i32x4.shl(i32x4.shr_u(values, 31), 15);
    halves = v128.or(v128.bitselect(subnormal, normal, isSubnormal), sign);
  }
  return i16x8.narrow_i32x4_u(halves, halves);
}

/** Whether any lane is past ±`limit`, or NaN. */
export function exceeds(values: v128, limit: f32): bool {
  return v128.any_true(i32x4.gt_s(f32x4.abs(values), splat(limit)));
}
