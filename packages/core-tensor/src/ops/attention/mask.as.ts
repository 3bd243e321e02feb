// Which keys a query sees. A window of 0 means no mask, and then the positions mean nothing.
import { at, get, keep, splat } from '../shared/simd.as';

/** The lanes in which the query sees the key. */
export function visible(queries: v128, keys: v128, window: i32): v128 {
  const recent = i32x4.lt_s(i32x4.sub(queries, keys), i32x4.splat(window));
  return v128.andnot(recent, v128.or(i32x4.gt_s(keys, queries), i32x4.shr_s(keys, 31)));
}

function earliestOf(positions: usize, count: i32): i32 {
  let earliest = i32.MAX_VALUE;
  for (let i = 0; i < count; i++) earliest = min(earliest, load<i32>(at(positions, i)));
  return max(earliest, -1);
}

function latestOf(positions: usize, count: i32): i32 {
  let latest = -1;
  for (let i = 0; i < count; i++) latest = max(latest, load<i32>(at(positions, i)));
  return latest;
}

/** How many keys are left without those at the end that surely none of the queries sees. */
export function keysInSight(
  queryPositions: usize,
  queries: i32,
  keyPositions: usize,
  keys: i32,
  window: i32,
): i32 {
  if (window == 0) return keys;
  const earliest = earliestOf(queryPositions, queries);
  const latest = latestOf(queryPositions, queries);
  for (; keys > 0; keys--) {
    const position = load<i32>(at(keyPositions, keys - 1));
    if (position >= 0 && position <= latest && earliest - position < window) break;
  }
  return keys;
}

/** How many keys at the start every one of the queries sees. */
export function keysSeenByAll(
  queryPositions: usize,
  queries: i32,
  keyPositions: usize,
  keys: i32,
  window: i32,
): i32 {
  if (window == 0) return keys;
  const earliest = earliestOf(queryPositions, queries);
  const latest = latestOf(queryPositions, queries);
  for (let j = 0; j < keys; j++) {
    const position = load<i32>(at(keyPositions, j));
    if (position < 0 || position > earliest || latest - position >= window) return j;
  }
  return keys;
}

/** Scales one query's scores, and sets hidden ones, and those past `keys`, to -Infinity. */
export function maskScores(
  row: usize,
  keys: i32,
  scale: f32,
  queryPosition: usize,
  keyPositions: usize,
  window: i32,
): void {
  const query = window ? v128.load32_splat(queryPosition) : splat(0);
  const hidden = splat(-Infinity);
  for (let j = 0; j < keys; j += 4) {
    let values = f32x4.mul(get(row, j), splat(scale));
    if (window)
      values = v128.bitselect(values, hidden, visible(query, get(keyPositions, j), window));
    v128.store(at(row, j), keep(values, j, keys, -Infinity));
  }
}
