import { exp, sigmoid, siluSlope } from '../shared/math.as';
import { get, mad, put, splat } from '../shared/simd.as';

enum Kind {
  Relu,
  Sigmoid,
  Silu,
  Tanh,
  Gelu,
  Elu,
}

function tanh(x: v128): v128 {
  return mad(sigmoid(f32x4.add(x, x)), splat(2), splat(-1));
}

function bell(x: v128): v128 {
  return exp(f32x4.mul(f32x4.mul(x, x), splat(-0.5)));
}

/** The normal distribution function (Abramowitz and Stegun, 26.2.17). */
function normalCdf(x: v128): v128 {
  const t = f32x4.div(splat(1), mad(f32x4.abs(x), splat(0.2316419), splat(1)));
  let series = mad(t, splat(1.330274429), splat(-1.821255978));
  series = mad(series, t, splat(1.781477937));
  series = mad(series, t, splat(-0.356563782));
  series = mad(series, t, splat(0.31938153));
  const tail = f32x4.mul(f32x4.mul(series, t), f32x4.mul(bell(x), splat(0.39894228)));
  return v128.bitselect(tail, f32x4.sub(splat(1), tail), f32x4.lt(x, splat(0)));
}

function eluSlope(x: v128): v128 {
  return exp(f32x4.pmin(x, splat(0)));
}

function elu(x: v128): v128 {
  return f32x4.add(f32x4.pmax(x, splat(0)), f32x4.sub(eluSlope(x), splat(1)));
}

function value(kind: i32, x: v128): v128 {
  if (kind == Kind.Relu) return f32x4.pmax(x, splat(0));
  if (kind == Kind.Sigmoid) return sigmoid(x);
  if (kind == Kind.Silu) return f32x4.mul(x, sigmoid(x));
  if (kind == Kind.Tanh) return tanh(x);
  if (kind == Kind.Elu) return elu(x);
  return kind == Kind.Gelu ? f32x4.mul(x, normalCdf(x)) : f32x4.sqrt(x);
}

function slope(kind: i32, x: v128): v128 {
  if (kind == Kind.Relu) return v128.and(splat(1), f32x4.gt(x, splat(0)));
  if (kind == Kind.Silu) return siluSlope(x);
  if (kind == Kind.Elu) return eluSlope(x);
  if (kind == Kind.Gelu) return mad(f32x4.mul(x, splat(0.39894228)), bell(x), normalCdf(x));
  const y = value(kind, x);
  if (kind == Kind.Sigmoid) return f32x4.mul(y, f32x4.sub(splat(1), y));
  return kind == Kind.Tanh ? f32x4.sub(splat(1), f32x4.mul(y, y)) : f32x4.div(splat(0.5), y);
}

/** @kernel @parallel items: size, step: 16, work: 12 * size */
export function activation(x: usize, out: usize, size: i32, kind: i32, from: i32, to: i32): void {
  for (let i = from; i < to; i += 4) put(out, i, size, value(kind, get(x, i)));
}

/** @kernel @parallel items: size, step: 16, work: 16 * size */
export function activationGradient(
  x: usize,
  dy: usize,
  out: usize,
  size: i32,
  kind: i32,
  from: i32,
  to: i32,
): void {
  for (let i = from; i < to; i += 4) {
    put(out, i, size, f32x4.mul(get(dy, i), slope(kind, get(x, i))));
  }
}
