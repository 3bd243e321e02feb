import { exp, maxOf, sumOfExp } from '../shared/math.as';
import { at, get, put, splat } from '../shared/simd.as';

/** @kernel @parallel items: rows, work: 24 * rows * width */
export function softmax(x: usize, out: usize, rows: i32, width: i32, from: i32, to: i32): void {
  x = at(x, from * width);
  out = at(out, from * width);
  for (let row = from; row < to; row++, x = at(x, width), out = at(out, width)) {
    const largest = maxOf(x, width);
    const scale = splat(1 / sumOfExp(x, width, largest));
    for (let i = 0; i < width; i += 4) {
      put(out, i, width, f32x4.mul(exp(f32x4.sub(get(x, i), splat(largest))), scale));
    }
  }
}
