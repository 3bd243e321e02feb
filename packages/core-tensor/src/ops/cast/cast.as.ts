import { get, put } from '../shared/simd.as';

/** @kernel @parallel items: size, step: 16, work: 3 * size */
export function cast(x: usize, out: usize, size: i32, toInteger: i32, from: i32, to: i32): void {
  for (let i = from; i < to; i += 4) {
    const value = get(x, i);
    put(out, i, size, toInteger ? i32x4.trunc_sat_f32x4_s(value) : f32x4.convert_i32x4_s(value));
  }
}
