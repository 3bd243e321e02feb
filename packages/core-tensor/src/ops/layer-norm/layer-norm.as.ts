import { at, get, keep, mad, put, splat, sumLanes } from '../shared/simd.as';

/**
 * @kernel The variance is taken about the mean, in a pass of its own, so that nothing cancels.
 * @parallel items: rows, work: 8 * rows * width
 */
export function layerNorm(
  x: usize,
  weight: usize,
  bias: usize,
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
    let total = splat(0);
    for (let i = 0; i < width; i += 4) total = f32x4.add(total, keep(get(x, i), i, width, 0));
    const mean = splat(sumLanes(total) / <f32>width);

    let squares = splat(0);
    for (let i = 0; i < width; i += 4) {
      const centred = keep(f32x4.sub(get(x, i), mean), i, width, 0);
      squares = mad(centred, centred, squares);
    }
    const scale = splat(1 / sqrt<f32>(sumLanes(squares) / <f32>width + epsilon));

    for (let i = 0; i < width; i += 4) {
      const normal = f32x4.mul(f32x4.sub(get(x, i), mean), scale);
      put(out, i, width, mad(normal, get(weight, i), get(bias, i)));
    }
  }
}
