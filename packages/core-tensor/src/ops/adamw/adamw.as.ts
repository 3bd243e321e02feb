import { FAULT_GRADIENT } from '../shared/faults.as';
import { get, mad, put, splat } from '../shared/simd.as';

/** Moments that decay below this become 0, because a CPU is slow on subnormal numbers. */
const NEGLIGIBLE: f32 = 1e-36;

function approach(moment: v128, goal: v128, rate: f32): v128 {
  const next = mad(f32x4.sub(goal, moment), splat(rate), moment);
  return v128.andnot(next, f32x4.lt(f32x4.abs(next), splat(NEGLIGIBLE)));
}

/**
 * @kernel Updates the parameter `out` and both moments in place. A `maxNorm` of 0 never clips.
 * @parallel items: size, step: 16, work: 20 * size
 */
export function adamw(
  gradient: usize,
  norm: usize,
  mean: usize,
  variance: usize,
  out: usize,
  fault: usize,
  size: i32,
  maxNorm: f32,
  shrink: f32,
  meanRate: f32,
  varianceRate: f32,
  stepSize: f32,
  deviationScale: f32,
  epsilon: f32,
  from: i32,
  to: i32,
): void {
  if (!isFinite(load<f32>(norm))) {
    store<i32>(fault, FAULT_GRADIENT);
    return;
  }
  const clip: f32 = maxNorm > 0 ? min<f32>(1, maxNorm / (load<f32>(norm) + 1e-6)) : 1;
  for (let i = from; i < to; i += 4) {
    const g = f32x4.mul(get(gradient, i), splat(clip));
    const m = approach(get(mean, i), g, meanRate);
    const v = approach(get(variance, i), f32x4.mul(g, g), varianceRate);
    const direction = f32x4.div(m, mad(f32x4.sqrt(v), splat(deviationScale), splat(epsilon)));
    put(mean, i, size, m);
    put(variance, i, size, v);
    put(out, i, size, mad(direction, splat(-stepSize), f32x4.mul(get(out, i), splat(shrink))));
  }
}
