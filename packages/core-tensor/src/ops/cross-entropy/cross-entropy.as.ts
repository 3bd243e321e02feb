import { FAULT_TARGET } from '../shared/faults.as';
import { exp, maxOf, sumOfExp } from '../shared/math.as';
import { at, clear, get, put, splat } from '../shared/simd.as';

function isValid(target: i32, start: i32, end: i32, width: i32): bool {
  return start >= 0 && start <= target && target < end && end <= width;
}

/**
 * @kernel Each row's loss, and the logarithm of its softmax's denominator.
 * @parallel items: rows, work: 8 * rows * width
 */
export function crossEntropy(
  logits: usize,
  targets: usize,
  bands: usize,
  weights: usize,
  out: usize,
  logSums: usize,
  fault: usize,
  rows: i32,
  width: i32,
  from: i32,
  to: i32,
): void {
  clear(at(out, from), to - from);
  logits = at(logits, from * width);
  for (let row = from; row < to; row++, logits = at(logits, width)) {
    if (load<f32>(at(weights, row)) == 0) continue;
    const target = load<i32>(at(targets, row));
    const start = load<i32>(at(bands, 2 * row));
    const end = load<i32>(at(bands, 2 * row + 1));
    if (!isValid(target, start, end, width)) {
      store<i32>(fault, FAULT_TARGET);
      continue;
    }
    const largest = maxOf(at(logits, start), end - start);
    const logSum = Mathf.log(sumOfExp(at(logits, start), end - start, largest));
    store<f32>(at(logSums, row), largest + logSum);
    store<f32>(at(out, row), largest - load<f32>(at(logits, target)) + logSum);
  }
}

/** @kernel @parallel items: rows, work: 8 * rows * width */
export function crossEntropyGradient(
  logits: usize,
  targets: usize,
  bands: usize,
  weights: usize,
  logSums: usize,
  dy: usize,
  out: usize,
  rows: i32,
  width: i32,
  from: i32,
  to: i32,
): void {
  logits = at(logits, from * width);
  out = at(out, from * width);
  for (let row = from; row < to; row++, logits = at(logits, width), out = at(out, width)) {
    clear(out, width);
    const target = load<i32>(at(targets, row));
    const start = load<i32>(at(bands, 2 * row));
    const end = load<i32>(at(bands, 2 * row + 1));
    if (load<f32>(at(weights, row)) == 0 || !isValid(target, start, end, width)) continue;
    const scale = load<f32>(at(dy, row));
    const logSum = v128.load32_splat(at(logSums, row));
    for (let i = start; i < end; i += 4) {
      put(out, i, end, f32x4.mul(exp(f32x4.sub(get(logits, i), logSum)), splat(scale)));
    }
    store<f32>(at(out, target), load<f32>(at(out, target)) - scale);
  }
}
