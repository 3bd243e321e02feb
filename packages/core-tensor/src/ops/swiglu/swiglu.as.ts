import { siluSlope, timesSigmoid } from '../shared/math.as';
import { get, put } from '../shared/simd.as';

/** @kernel @parallel items: size, step: 16, work: 14 * size */
export function swiglu(gate: usize, up: usize, out: usize, size: i32, from: i32, to: i32): void {
  for (let i = from; i < to; i += 4) {
    const g = get(gate, i);
    put(out, i, size, f32x4.mul(timesSigmoid(g, g), get(up, i)));
  }
}

/**
 * @kernel The gradient of the gate.
 * @parallel items: size, step: 16, work: 18 * size
 */
export function swigluGradient(
  gate: usize,
  up: usize,
  dy: usize,
  out: usize,
  size: i32,
  from: i32,
  to: i32,
): void {
  for (let i = from; i < to; i += 4) {
    const slope = siluSlope(get(gate, i));
    put(out, i, size, f32x4.mul(f32x4.mul(get(dy, i), get(up, i)), slope));
  }
}
