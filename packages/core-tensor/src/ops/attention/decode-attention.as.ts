// Attention for a few queries. Nothing is packed: keys and values stream past where they lie. Each
// split of the keys gives a partial result, as on WebGPU, and those are then merged.
import { dotFour, rowOfQuarter } from '../matmul/rows.as';
import { BF16, F16, F32, floatAt, halfMask, shrunk, shrunkNext } from '../shared/halves.as';
import { exp2 } from '../shared/math.as';
import { scratch } from '../shared/scratch.as';
import { at, clear, get, mad, maxLanes, put, scaleRow, splat, sumLanes } from '../shared/simd.as';
import { keysInSight, visible } from './mask.as';

/** The keys of one step of the softmax. */
const TILE = 160;
const MAX_HEADS = 256;
/** [heads, TILE] and [TILE], with the keys in the order in which `rowOfQuarter` reads them. */
const scores = scratch(MAX_HEADS * TILE);
const seen = scratch(TILE);

/** Where a partial result's values begin, after its largest score (in powers of two) and its sum of weights. */
const VALUES = 4;

function partialSize(headDim: i32): i32 {
  return VALUES + ((headDim + 7) & ~7);
}

function findSeen(position: usize, keyPositions: usize, keys: i32, window: i32): void {
  const quarter = (keys + 3) >> 2;
  for (let j = 0; j < quarter; j++) {
    const rows = i32x4(j, j + quarter, j + 2 * quarter, j + 3 * quarter);
    let lanes = i32x4.lt_s(rows, i32x4.splat(keys));
    if (window) {
      const positions = i32x4(
        load<i32>(at(keyPositions, j)),
        load<i32>(at(keyPositions, rowOfQuarter(1, j, keys))),
        load<i32>(at(keyPositions, rowOfQuarter(2, j, keys))),
        load<i32>(at(keyPositions, rowOfQuarter(3, j, keys))),
      );
      lanes = v128.and(lanes, visible(v128.load32_splat(position), positions, window));
    }
    v128.store(at(seen, 4 * j), lanes);
  }
}

/** Fills `scores` from keys [keys, keyHeads, headDim], each of whose heads serves `sharing` of the query's. */
function scoreTile(
  format: i32,
  query: usize,
  tile: usize,
  keys: i32,
  keyHeads: i32,
  sharing: i32,
  headDim: i32,
  scale: v128,
): void {
  const headBytes = floatAt(format, 0, headDim);
  const pitch = headBytes * keyHeads;
  const hidden = splat(-Infinity);
  for (let j = 0; 4 * j < keys; j++) {
    const a = tile + pitch * j;
    const b = tile + pitch * rowOfQuarter(1, j, keys);
    const c = tile + pitch * rowOfQuarter(2, j, keys);
    const d = tile + pitch * rowOfQuarter(3, j, keys);
    let x = query;
    let out = at(scores, 4 * j);
    for (let head: usize = 0; head < pitch; head += headBytes) {
      for (let i = 0; i < sharing; i++, x = at(x, headDim), out = at(out, TILE)) {
        const products = dotFour(format, x, a + head, b + head, c + head, d + head, headDim);
        v128.store(out, v128.bitselect(f32x4.mul(products, scale), hidden, get(seen, 4 * j)));
      }
    }
  }
}

/** Turns a head's scores into weights times `boost`, and rescales its partial result to the new maximum. */
function absorb(weights: usize, keys: i32, partial: usize, headDim: i32, boost: f32): void {
  const previous = load<f32>(partial);
  let lanes = splat(previous);
  for (let j = 0; j < keys; j += 4) lanes = f32x4.pmax(lanes, get(weights, j));
  const largest = maxLanes(lanes);
  let total = splat(0);
  for (let j = 0; j < keys; j += 4) {
    const values = exp2(f32x4.sub(get(weights, j), splat(largest)));
    v128.store(at(weights, j), f32x4.mul(values, splat(boost)));
    total = f32x4.add(total, values);
  }
  const decay = f32x4.extract_lane(exp2(splat(previous - largest)), 0);
  store<f32>(partial, largest);
  store<f32>(partial, load<f32>(partial, 4) * decay + sumLanes(total), 4);
  if (largest > previous) scaleRow(at(partial, VALUES), headDim, decay);
}

/** Adds values [keys, keyHeads, headDim], by the weights in `scores`, to each head's partial result. */
function weighTile(
  format: i32,
  partials: usize,
  tile: usize,
  keys: i32,
  keyHeads: i32,
  sharing: i32,
  headDim: i32,
  mask: v128,
): void {
  const headBytes = floatAt(format, 0, headDim);
  const pitch = headBytes * keyHeads;
  for (let j = 0; 4 * j < keys; j++) {
    const a = tile + pitch * j;
    const b = tile + pitch * rowOfQuarter(1, j, keys);
    const c = tile + pitch * rowOfQuarter(2, j, keys);
    const d = tile + pitch * rowOfQuarter(3, j, keys);
    let out = partials;
    let weights = at(scores, 4 * j);
    for (let head: usize = 0; head < pitch; head += headBytes) {
      for (let i = 0; i < sharing; i++, weights = at(weights, TILE)) {
        const w0 = v128.load32_splat(weights),
          w1 = v128.load32_splat(weights, 4);
        const w2 = v128.load32_splat(weights, 8),
          w3 = v128.load32_splat(weights, 12);
        out = at(out, VALUES);
        const end = head + headBytes;
        for (let offset = head; offset < end; offset = floatAt(format, offset, 8), out += 32) {
          const pa = a + offset;
          const pb = b + offset;
          const pc = c + offset;
          const pd = d + offset;
          let front = mad(w0, shrunk(format, pa, mask), v128.load(out));
          let back = f32x4.mul(w1, shrunk(format, pb, mask));
          front = mad(w2, shrunk(format, pc, mask), front);
          v128.store(out, f32x4.add(front, mad(w3, shrunk(format, pd, mask), back)));
          front = mad(w0, shrunkNext(format, pa, mask), v128.load(out, 16));
          back = f32x4.mul(w1, shrunkNext(format, pb, mask));
          front = mad(w2, shrunkNext(format, pc, mask), front);
          v128.store(out, f32x4.add(front, mad(w3, shrunkNext(format, pd, mask), back)), 16);
        }
      }
    }
  }
}

/**
 * @kernel out [batch, splits, queries, heads] of partial results, for splits of `splitKeys` keys
 * @parallel items: batch * splits * queries, work: 4 * batch * queries * heads * keys * headDim
 */
export function attendSplits(
  q: usize,
  k: usize,
  v: usize,
  queryPositions: usize,
  keyPositions: usize,
  out: usize,
  format: i32,
  batch: i32,
  queries: i32,
  keys: i32,
  heads: i32,
  keyHeads: i32,
  headDim: i32,
  scale: f32,
  queryPositionStride: i32,
  keyPositionStride: i32,
  window: i32,
  splits: i32,
  splitKeys: i32,
  from: i32,
  to: i32,
): void {
  const size = partialSize(headDim);
  const sharing = heads / keyHeads;
  // 2^112, which `shrunk` leaves to us.
  const boost: f32 = format == F16 ? reinterpret<f32>((127 + 112) << 23) : 1;
  for (let item = from; item < to; item++) {
    const b = item / queries / splits;
    const firstKey = ((item / queries) % splits) * splitKeys;
    const endKey = min(firstKey + splitKeys, keys);
    const query = at(q, (b * queries + (item % queries)) * heads * headDim);
    const position = at(queryPositions, b * queryPositionStride + (item % queries));
    const partials = at(out, item * heads * size);
    clear(partials, heads * size);
    // Finite, so that hidden keys give 2^-Infinity, not 2^NaN.
    for (let head = 0; head < heads; head++) store<f32>(at(partials, head * size), -f32.MAX_VALUE);

    for (let left = firstKey; left < endKey; left += TILE) {
      const positions = at(keyPositions, b * keyPositionStride + left);
      const count = keysInSight(position, 1, positions, min(TILE, endKey - left), window);
      if (count == 0) continue;
      findSeen(position, positions, count, window);
      const first = floatAt(format, 0, (b * keys + left) * keyHeads * headDim);
      const factor = splat(scale * <f32>Math.LOG2E);
      if (format == F32)
        scoreTile(F32, query, k + first, count, keyHeads, sharing, headDim, factor);
      else if (format == F16)
        scoreTile(F16, query, k + first, count, keyHeads, sharing, headDim, factor);
      else scoreTile(BF16, query, k + first, count, keyHeads, sharing, headDim, factor);
      for (let head = 0; head < heads; head++)
        absorb(at(scores, head * TILE), count, at(partials, head * size), headDim, boost);
      const mask = halfMask();
      if (format == F32)
        weighTile(F32, partials, v + first, count, keyHeads, sharing, headDim, mask);
      else if (format == F16)
        weighTile(F16, partials, v + first, count, keyHeads, sharing, headDim, mask);
      else weighTile(BF16, partials, v + first, count, keyHeads, sharing, headDim, mask);
    }
  }
}

/**
 * @kernel partials [batch, splits, rows] -> out [batch, rows, headDim] and logSums [batch, rows]
 * @parallel items: batch * rows, work: 4 * batch * splits * rows * headDim
 */
export function mergeSplits(
  partials: usize,
  out: usize,
  logSums: usize,
  batch: i32,
  splits: i32,
  rows: i32,
  headDim: i32,
  from: i32,
  to: i32,
): void {
  const size = partialSize(headDim);
  for (let row = from; row < to; row++) {
    const first = at(partials, ((row / rows) * splits * rows + (row % rows)) * size);
    const output = at(out, row * headDim);
    let largest = -f32.MAX_VALUE;
    for (let split = 0; split < splits; split++)
      largest = max(largest, load<f32>(at(first, split * rows * size)));
    let sum: f32 = 0;
    clear(output, headDim);
    for (let split = 0; split < splits; split++) {
      const partial = at(first, split * rows * size);
      const weight = exp2(splat(load<f32>(partial) - largest));
      sum += f32x4.extract_lane(weight, 0) * load<f32>(partial, 4);
      for (let d = 0; d < headDim; d += 4)
        put(output, d, headDim, mad(weight, get(partial, VALUES + d), get(output, d)));
    }
    if (sum != 0) scaleRow(output, headDim, 1 / sum);
    store<f32>(at(logSums, row), sum == 0 ? 0 : largest * <f32>Math.LN2 + Mathf.log(sum));
  }
}
