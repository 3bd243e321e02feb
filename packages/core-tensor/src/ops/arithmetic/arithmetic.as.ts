// `b` repeats with `period` along `a`. With a period of 0, `constant` stands in for it.
import { at, get, put, splat } from '../shared/simd.as';

function combine(kind: i32, a: v128, b: v128): v128 {
  if (kind == 0) return f32x4.add(a, b);
  if (kind == 2) return f32x4.mul(a, b);
  return kind == 1 ? f32x4.sub(a, b) : f32x4.div(a, b);
}

/** @kernel @parallel items: size, step: period > 1 && period < size ? period : 16, work: 3 * size */
export function arithmetic(
  a: usize,
  b: usize,
  out: usize,
  size: i32,
  period: i32,
  constant: f32,
  kind: i32,
  from: i32,
  to: i32,
): void {
  if (period <= 1) {
    const right = splat(period == 1 ? load<f32>(b) : constant);
    for (let i = from; i < to; i += 4) put(out, i, size, combine(kind, get(a, i), right));
    return;
  }
  for (let start = from - (from % period); start < to; start += period) {
    const end = min(start + period, to);
    for (let i = max(start, from); i < end; i += 4)
      put(out, i, end, combine(kind, get(a, i), get(b, i - start)));
  }
}

function combineIntegers(kind: i32, a: i32, b: i32): i32 {
  if (kind == 0) return a + b;
  if (kind == 1) return a - b;
  if (kind == 2) return a * b;
  const quotient = a >= 0 ? a / b : ~(~a / b);
  return kind == 3 ? quotient : a - quotient * b;
}

/** @kernel */
export function integerArithmetic(
  a: usize,
  b: usize,
  out: usize,
  size: i32,
  period: i32,
  constant: i32,
  kind: i32,
): void {
  for (let i = 0; i < size; i++) {
    const right = period == 0 ? constant : load<i32>(at(b, i % period));
    store<i32>(at(out, i), combineIntegers(kind, load<i32>(at(a, i)), right));
  }
}
