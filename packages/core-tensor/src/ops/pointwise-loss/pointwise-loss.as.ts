import { exp, sigmoid } from '../shared/math.as';
import { get, mad, put, splat } from '../shared/simd.as';

function smoothL1(error: v128, beta: f32, slope: i32): v128 {
  const size = f32x4.abs(error);
  const near = f32x4.lt(size, splat(beta));
  const ratio = f32x4.div(error, splat(beta));
  if (slope) {
    const sign = f32x4.convert_i32x4_s(
      i32x4.sub(f32x4.lt(error, splat(0)), f32x4.gt(error, splat(0))),
    );
    return v128.bitselect(ratio, sign, near);
  }
  const quadratic = f32x4.mul(f32x4.mul(ratio, error), splat(0.5));
  return v128.bitselect(quadratic, f32x4.sub(size, splat(0.5 * beta)), near);
}

/** log(1 + x) for x in [0, 1], as the series of 2 atanh(x / (2 + x)). */
function log1p(x: v128): v128 {
  const z = f32x4.div(x, f32x4.add(x, splat(2)));
  let series = splat(0);
  for (let n: f32 = 13; n > 0; n -= 2) series = mad(series, f32x4.mul(z, z), splat(2 / n));
  return f32x4.mul(series, z);
}

function binaryCrossEntropy(x: v128, targets: v128, slope: i32): v128 {
  if (slope) return f32x4.sub(sigmoid(x), targets);
  const hinge = f32x4.sub(f32x4.pmax(x, splat(0)), f32x4.mul(x, targets));
  return f32x4.add(hinge, log1p(exp(f32x4.neg(f32x4.abs(x)))));
}

/** @kernel @parallel items: size, step: 16, work: 8 * size */
export function pointwiseLoss(
  x: usize,
  targets: usize,
  out: usize,
  size: i32,
  kind: i32,
  beta: f32,
  slope: i32,
  from: i32,
  to: i32,
): void {
  for (let i = from; i < to; i += 4) {
    const error = f32x4.sub(get(x, i), get(targets, i));
    if (kind == 0) put(out, i, size, f32x4.mul(error, slope ? splat(2) : error));
    else if (kind == 1) put(out, i, size, smoothL1(error, beta, slope));
    else put(out, i, size, binaryCrossEntropy(get(x, i), get(targets, i), slope));
  }
}
