// Attention for a few queries. Nothing is packed: keys and values stream past once for each query.
import { dotRows } from '../matmul/matmul.as';
import { at, clear, get, mad, put } from '../shared/simd.as';
import {
  absorb,
  beginSoftmax,
  endSoftmax,
  maskScores,
  maySee,
  scores,
  TILE,
} from './running-softmax.as';
import { floatRows, floatStride } from './stored.as';

/** out [length] += weights [count] times `count` rows that lie `stride` floats apart */
function addRows(
  weights: usize,
  rows: usize,
  stride: i32,
  count: i32,
  length: i32,
  out: usize,
): void {
  let i = 0;
  for (; i + 32 <= length; i += 32) {
    const sums = at(out, i);
    let s0 = v128.load(sums),
      s1 = v128.load(sums, 16),
      s2 = v128.load(sums, 32),
      s3 = v128.load(sums, 48);
    let s4 = v128.load(sums, 64),
      s5 = v128.load(sums, 80),
      s6 = v128.load(sums, 96),
      s7 = v128.load(sums, 112);
    for (let j = 0, row = at(rows, i); j < count; j++, row = at(row, stride)) {
      const weight = v128.load32_splat(at(weights, j));
      s0 = mad(weight, v128.load(row), s0);
      s1 = mad(weight, v128.load(row, 16), s1);
      s2 = mad(weight, v128.load(row, 32), s2);
      s3 = mad(weight, v128.load(row, 48), s3);
      s4 = mad(weight, v128.load(row, 64), s4);
      s5 = mad(weight, v128.load(row, 80), s5);
      s6 = mad(weight, v128.load(row, 96), s6);
      s7 = mad(weight, v128.load(row, 112), s7);
    }
    v128.store(sums, s0);
    v128.store(sums, s1, 16);
    v128.store(sums, s2, 32);
    v128.store(sums, s3, 48);
    v128.store(sums, s4, 64);
    v128.store(sums, s5, 80);
    v128.store(sums, s6, 96);
    v128.store(sums, s7, 112);
  }
  for (; i < length; i += 4) {
    let sum = get(out, i);
    for (let j = 0; j < count; j++)
      sum = mad(v128.load32_splat(at(weights, j)), get(rows, j * stride + i), sum);
    put(out, i, length, sum);
  }
}

/** @kernel */
export function decodeAttention(
  q: usize,
  k: usize,
  v: usize,
  queryPositions: usize,
  keyPositions: usize,
  out: usize,
  logSums: usize,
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
): void {
  const keyWidth = keyHeads * headDim;
  const stride = floatStride(format, keyWidth, headDim);
  clear(out, batch * queries * heads * headDim);
  for (let row = 0; row < batch * queries; row++) {
    const b = row / queries;
    const position = at(queryPositions, b * queryPositionStride + (row % queries));
    beginSoftmax(heads);
    for (let left = 0; left < keys; left += TILE) {
      const columns = min(TILE, keys - left);
      const columnPositions = at(keyPositions, b * keyPositionStride + left);
      if (!maySee(position, 1, columnPositions, columns, window)) continue;
      for (let head = 0; head < heads; head++) {
        const query = (row * heads + head) * headDim;
        const key = (b * keys + left) * keyWidth + (head / (heads / keyHeads)) * headDim;
        dotRows(
          at(q, query),
          floatRows(format, k, key, keyWidth, columns, headDim),
          stride,
          columns,
          headDim,
          scores,
        );
        maskScores(scores, columns, scale, position, columnPositions, window);
        absorb(head, scores, columns, at(out, query), headDim);
        const values = floatRows(format, v, key, keyWidth, columns, headDim);
        addRows(scores, values, stride, columns, headDim, at(out, query));
      }
    }
    for (let head = 0; head < heads; head++) {
      const index = row * heads + head;
      endSoftmax(head, at(out, index * headDim), headDim, at(logSums, index));
    }
  }
}
