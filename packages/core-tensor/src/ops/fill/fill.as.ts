import { put } from '../shared/simd.as';

/** @kernel @parallel items: size, step: 16, work: 2 * size */
export function fill(out: usize, size: i32, bits: i32, from: i32, to: i32): void {
  for (let i = from; i < to; i += 4) put(out, i, size, i32x4.splat(bits));
}
