import { FAULT_LOGITS } from '../shared/faults.as';
import { at, get, keep, splat } from '../shared/simd.as';

/** Chris Wellons's lowbias32. */
function hash(x: u32): u32 {
  x = (x ^ (x >> 16)) * 0x7feb352d;
  x = (x ^ (x >> 15)) * 0x846ca68b;
  return x ^ (x >> 16);
}

function gumbel(bits: u32): f32 {
  return -Mathf.log(-Mathf.log((<f32>(bits >> 9) + 0.5) / 8388608));
}

/** More than `gumbel`, without a logarithm: -log(-log(u)) is under -log(1 - u). */
function gumbelBound(bits: u32): f32 {
  return 0.7 * <f32>(clz(~bits) + 1);
}

/** The float at `rank` when all bit patterns are sorted by value. */
function floatOfRank(rank: u32): f32 {
  return reinterpret<f32>(rank >> 31 ? rank ^ 0x80000000 : ~rank);
}

/** The k-th largest value, found a bit at a time: no sorting, and the same steps as the shader. */
function kthLargest(row: usize, length: i32, k: i32): f32 {
  let rank: u32 = 0;
  for (let bit: u32 = 0x80000000; bit != 0; bit >>= 1) {
    const threshold = splat(floatOfRank(rank | bit));
    let below = 0;
    for (let i = 0; i < length; i += 4) {
      below += popcnt(i32x4.bitmask(f32x4.lt(keep(get(row, i), i, length, Infinity), threshold)));
    }
    if (length - below >= k) rank |= bit;
    if (length - below == k) break;
  }
  return floatOfRank(rank);
}

/** @kernel */
export function sample(
  logits: usize,
  counter: usize,
  out: usize,
  fault: usize,
  rows: i32,
  width: i32,
  start: i32,
  end: i32,
  topK: i32,
  temperature: f32,
  firstToken: i32,
  seed: u32,
): void {
  for (let row = 0; row < rows; row++, logits = at(logits, width)) {
    const stream = hash(hash(hash(seed + 0x9e3779b9) + load<u32>(counter)) + row);
    const threshold: f32 =
      topK < end - start ? kthLargest(at(logits, start), end - start, topK) : -Infinity;
    let best = start;
    let highest: f32 = -Infinity;
    for (let i = start; i < end; i++) {
      const logit = load<f32>(at(logits, i));
      if (!(logit < Infinity)) store<i32>(fault, FAULT_LOGITS);
      if (logit < threshold) continue;
      const bits = hash(stream ^ hash(firstToken + i));
      if (logit + temperature * gumbelBound(bits) < highest) continue;
      const score = logit + temperature * gumbel(bits);
      if (score > highest) {
        highest = score;
        best = i;
      }
    }
    if (highest == -Infinity) store<i32>(fault, FAULT_LOGITS);
    store<i32>(at(out, row), firstToken + best);
  }
}
