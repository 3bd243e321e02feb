import { sigmoid } from '../shared/math.as';
import { get, mad, put, splat } from '../shared/simd.as';

/** @kernel */
export function softcap(x: usize, out: usize, size: i32, cap: f32): void {
  for (let i = 0; i < size; i += 4) {
    const s = sigmoid(f32x4.mul(get(x, i), splat(2 / cap)));
    put(out, i, size, mad(s, splat(2 * cap), splat(-cap)));
  }
}

/** @kernel */
export function softcapGradient(y: usize, dy: usize, out: usize, size: i32, cap: f32): void {
  for (let i = 0; i < size; i += 4) {
    const share = f32x4.div(get(y, i), splat(cap));
    put(out, i, size, f32x4.mul(get(dy, i), f32x4.sub(splat(1), f32x4.mul(share, share))));
  }
}
