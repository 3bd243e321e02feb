import { get, keep, mad, maxLanes, splat, sumLanes } from './simd.as';

// V8 rebuilds a vector constant with several instructions at each use; a load takes one.
// prettier-ignore
const EXP = memory.data<f32>([
  -87.3, 88.3, // The range.
  1.44269504, 12583039, // 1 / ln 2, and the rounding constant.
  -0.693359375, 2.12194440e-4, // -ln 2, in two parts.
  1.38992065e-03, 8.36889599e-03, 4.16668503e-02, 1.66665187e-01, 0.5, 1, // A fit to e^r.
]);

function constant(index: i32): v128 {
  return v128.load32_splat(EXP + (index << 2));
}

/** e^x within 2e-7, relatively. It gives 0 below -87.3, and stays finite above 88.3. */
export function exp(x: v128): v128 {
  const underflows = f32x4.lt(x, constant(0));
  x = f32x4.pmin(f32x4.pmax(x, constant(0)), constant(1));
  // Adding 1.5 * 2^23 + 127 rounds x / ln 2, and leaves it in the low bits as a biased exponent.
  const magic = constant(3);
  const shifted = mad(x, constant(2), magic);
  const n = f32x4.sub(shifted, magic);
  const r = mad(n, constant(5), mad(n, constant(4), x));
  let series = mad(constant(6), r, constant(7));
  series = mad(series, r, constant(8));
  series = mad(series, r, constant(9));
  series = mad(series, r, constant(10));
  const one = constant(11);
  series = mad(mad(series, r, one), r, one);
  return v128.andnot(f32x4.mul(series, i32x4.shl(shifted, 23)), underflows);
}

// prettier-ignore
const EXP2 = memory.data<f32>([
  -127, 12583039, // The least power, and the rounding constant.
  1, 0.693146978, 0.240222421, 0.0555073375, 0.00967151297, 0.00132647274, // A fit to 2^r.
  -1.44269504, 127, // -1 / ln 2, and the largest power.
]);

function constant2(index: i32): v128 {
  return v128.load32_splat(EXP2 + (index << 2));
}

/** 2^x within 3e-7, relatively, for x up to 127. It gives 0 below -126.5, in two thirds of `exp`'s time. */
export function exp2(x: v128): v128 {
  x = f32x4.pmax(x, constant2(0));
  const magic = constant2(1);
  const shifted = f32x4.add(x, magic);
  const r = f32x4.sub(x, f32x4.sub(shifted, magic));
  // In pairs, which do not wait for each other.
  const square = f32x4.mul(r, r);
  const high = mad(mad(constant2(7), r, constant2(6)), square, mad(constant2(5), r, constant2(4)));
  const series = mad(high, square, mad(constant2(3), r, constant2(2)));
  return f32x4.mul(series, i32x4.shl(shifted, 23));
}

/** `factor * sigmoid(x)` */
export function timesSigmoid(factor: v128, x: v128): v128 {
  const power = f32x4.pmin(f32x4.mul(x, constant2(8)), constant2(9));
  return f32x4.div(factor, f32x4.add(constant2(2), exp2(power)));
}

export function sigmoid(x: v128): v128 {
  return timesSigmoid(constant2(2), x);
}

/** The derivative of `x * sigmoid(x)`. */
export function siluSlope(x: v128): v128 {
  const s = sigmoid(x);
  return mad(f32x4.mul(x, s), f32x4.sub(splat(1), s), s);
}

export function maxOf(row: usize, length: i32): f32 {
  let largest = splat(-Infinity);
  for (let i = 0; i < length; i += 4) {
    largest = f32x4.pmax(largest, keep(get(row, i), i, length, -Infinity));
  }
  return maxLanes(largest);
}

/** The sum of `exp(row - shift)`. */
export function sumOfExp(row: usize, length: i32, shift: f32): f32 {
  let total = splat(0);
  for (let i = 0; i < length; i += 4) {
    const values = keep(get(row, i), i, length, -Infinity);
    total = f32x4.add(total, exp(f32x4.sub(values, splat(shift))));
  }
  return sumLanes(total);
}
