import { FAULT_HALF, FAULT_SLOT } from '../shared/faults.as';
import { exceeds, F16, F32, LARGEST_HALF, narrow } from '../shared/halves.as';
import { at, copyRow, get, keep } from '../shared/simd.as';

/** Stores token `token` of `source` as `words` words. */
function storeToken(
  format: i32,
  out: usize,
  source: usize,
  token: i32,
  words: i32,
  fault: usize,
): void {
  if (format == F32) {
    copyRow(out, at(source, token * words), words);
    return;
  }
  for (let i = 0; i < words; i += 2) {
    const floats = keep(get(source, 2 * (token * words + i)), 2 * i, 2 * words, 0);
    if (format == F16 && exceeds(floats, LARGEST_HALF)) store<i32>(fault, FAULT_HALF);
    const halves = narrow(format, floats);
    if (i + 1 < words) v128.store64_lane(at(out, i), halves, 0);
    else v128.store32_lane(at(out, i), halves, 0);
  }
}

/** @kernel k and v [batch, count, width] into keys and values [batch, capacity, words] */
export function appendToCache(
  k: usize,
  v: usize,
  positions: usize,
  slots: usize,
  keys: usize,
  values: usize,
  out: usize,
  fault: usize,
  batch: i32,
  count: i32,
  capacity: i32,
  words: i32,
  format: i32,
): void {
  for (let i = 0; i < count; i++) {
    const slot = load<i32>(at(slots, i));
    if (slot < 0) {
      store<i32>(fault, FAULT_SLOT);
      continue;
    }
    store<i32>(at(out, slot % capacity), load<i32>(at(positions, i)));
    for (let b = 0; b < batch; b++) {
      const destination = (b * capacity + (slot % capacity)) * words;
      storeToken(format, at(keys, destination), k, b * count + i, words, fault);
      storeToken(format, at(values, destination), v, b * count + i, words, fault);
    }
  }
}
