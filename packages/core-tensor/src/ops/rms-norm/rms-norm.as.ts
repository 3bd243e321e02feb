import { at, dot, get, put, splat } from '../shared/simd.as';

function inverseRms(row: usize, width: i32, epsilon: f32): f32 {
  return 1 / sqrt<f32>(dot(row, row, width) / <f32>width + epsilon);
}

/** @kernel @parallel items: rows, work: 4 * rows * width */
export function rmsNorm(
  x: usize,
  weight: usize,
  out: usize,
  rows: i32,
  width: i32,
  epsilon: f32,
  from: i32,
  to: i32,
): void {
  x = at(x, from * width);
  out = at(out, from * width);
  for (let row = from; row < to; row++, x = at(x, width), out = at(out, width)) {
    const scale = splat(inverseRms(x, width, epsilon));
    for (let i = 0; i < width; i += 4)
      put(out, i, width, f32x4.mul(f32x4.mul(get(x, i), scale), get(weight, i)));
  }
}

/**
 * @kernel The gradient of x, and the terms whose sum over rows is that of the weight.
 * @parallel items: rows, work: 10 * rows * width
 */
export function rmsNormGradient(
  x: usize,
  weight: usize,
  dy: usize,
  out: usize,
  weightTerms: usize,
  rows: i32,
  width: i32,
  epsilon: f32,
  from: i32,
  to: i32,
): void {
  for (let start = from * width; start < to * width; start += width) {
    const end = start + width;
    const scale = splat(inverseRms(at(x, start), width, epsilon));
    for (let i = start; i < end; i += 4)
      put(weightTerms, i, end, f32x4.mul(get(dy, i), f32x4.mul(get(x, i), scale)));
    const along = f32x4.mul(scale, splat(dot(at(weightTerms, start), weight, width) / <f32>width));
    for (let i = start; i < end; i += 4) {
      const across = f32x4.sub(
        f32x4.mul(get(dy, i), get(weight, i - start)),
        f32x4.mul(get(x, i), along),
      );
      put(out, i, end, f32x4.mul(across, scale));
    }
  }
}
