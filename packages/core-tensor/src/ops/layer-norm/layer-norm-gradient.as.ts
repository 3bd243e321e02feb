import { at, dot, get, keep, put, splat, sumLanes } from '../shared/simd.as';

/**
 * @kernel The gradient of x, and the terms whose sum over rows is that of the weight.
 * @parallel items: rows, work: 14 * rows * width
 */
export function layerNormGradient(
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
  const count = <f32>width;
  for (let start = from * width; start < to * width; start += width) {
    const end = start + width;
    let total = splat(0);
    for (let i = start; i < end; i += 4) total = f32x4.add(total, keep(get(x, i), i, end, 0));
    // `out` holds the centred row until the last pass.
    const mean = splat(sumLanes(total) / count);
    for (let i = start; i < end; i += 4) put(out, i, end, f32x4.sub(get(x, i), mean));
    const centred = at(out, start);
    const scale = splat(1 / sqrt<f32>(dot(centred, centred, width) / count + epsilon));

    for (let i = start; i < end; i += 4)
      put(weightTerms, i, end, f32x4.mul(get(dy, i), f32x4.mul(get(out, i), scale)));
    const along = f32x4.mul(scale, splat(dot(at(weightTerms, start), weight, width) / count));
    const shift = splat(dot(at(dy, start), weight, width) / count);
    for (let i = start; i < end; i += 4) {
      const slope = f32x4.sub(f32x4.mul(get(dy, i), get(weight, i - start)), shift);
      put(out, i, end, f32x4.mul(f32x4.sub(slope, f32x4.mul(get(out, i), along)), scale));
    }
  }
}
