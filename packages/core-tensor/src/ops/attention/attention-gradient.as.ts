// Attention's gradient. Each tile of scores is computed again, and all five products go through `gemm`.
import { gemm } from '../matmul/gemm.as';
import { ZEROS } from '../matmul/panels.as';
import { F32 } from '../shared/halves.as';
import { exp } from '../shared/math.as';
import { scratch } from '../shared/scratch.as';
import { at, clear, get, splat } from '../shared/simd.as';
import { keysInSight, maskScores } from './mask.as';

const TILE = 64;
const scores = scratch(TILE * TILE);
const scoreGradients = scratch(TILE * TILE);

/** Turns row `i` of the two tiles into probabilities, and the gradients of the raw scores. */
function softmaxGradient(i: i32, columns: i32, statistics: usize, scale: f32): void {
  const logSum = v128.load32_splat(statistics);
  const delta = v128.load32_splat(statistics, 4);
  for (let j = i * TILE; j < i * TILE + columns; j += 4) {
    const probabilities = exp(f32x4.sub(get(scores, j), logSum));
    const centred = f32x4.mul(f32x4.sub(get(scoreGradients, j), delta), splat(scale));
    v128.store(at(scores, j), probabilities);
    v128.store(at(scoreGradients, j), f32x4.mul(probabilities, centred));
  }
}

/**
 * @kernel `statistics` [batch, queries, heads, 2] holds each row's log sum and dot(dy, y).
 * @parallel items: batch * keyHeads, work: 5 * batch * heads * queries * keys * headDim
 */
export function attentionGradient(
  q: usize,
  k: usize,
  v: usize,
  queryPositions: usize,
  keyPositions: usize,
  dy: usize,
  statistics: usize,
  out: usize,
  dk: usize,
  dv: usize,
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
  from: i32,
  to: i32,
): void {
  const width = heads * headDim;
  const keyWidth = keyHeads * headDim;
  const sharing = heads / keyHeads;
  for (let plane = from * sharing; plane < to * sharing; plane++) {
    const b = plane / heads;
    const head = plane % heads;
    const firstKey = b * keys * keyWidth + (head / sharing) * headDim;
    if (head % sharing == 0)
      for (let j = 0; j < keys; j++) {
        clear(at(dk, firstKey + j * keyWidth), headDim);
        clear(at(dv, firstKey + j * keyWidth), headDim);
      }
    for (let top = 0; top < queries; top += TILE) {
      const rows = min(TILE, queries - top);
      const firstRow = (b * queries + top) * heads + head;
      const query = firstRow * headDim;
      for (let i = 0; i < rows; i++) clear(at(out, query + i * width), headDim);
      const rowPositions = at(queryPositions, b * queryPositionStride + top);
      for (let left = 0; left < keys; left += TILE) {
        const columnPositions = at(keyPositions, b * keyPositionStride + left);
        const columns = keysInSight(
          rowPositions,
          rows,
          columnPositions,
          min(TILE, keys - left),
          window,
        );
        if (columns == 0) continue;
        const key = firstKey + left * keyWidth;
        gemm(
          at(q, query),
          width,
          1,
          F32,
          at(k, key),
          keyWidth,
          1,
          scores,
          TILE,
          ZEROS,
          0,
          rows,
          columns,
          headDim,
        );
        gemm(
          at(dy, query),
          width,
          1,
          F32,
          at(v, key),
          keyWidth,
          1,
          scoreGradients,
          TILE,
          ZEROS,
          0,
          rows,
          columns,
          headDim,
        );
        for (let i = 0; i < rows; i++) {
          maskScores(
            at(scores, i * TILE),
            columns,
            scale,
            at(rowPositions, i),
            columnPositions,
            window,
          );
          softmaxGradient(i, columns, at(statistics, 2 * (firstRow + i * heads)), scale);
        }
        gemm(
          scoreGradients,
          TILE,
          1,
          F32,
          at(k, key),
          1,
          keyWidth,
          at(out, query),
          width,
          at(out, query),
          width,
          rows,
          headDim,
          columns,
        );
        gemm(
          scoreGradients,
          1,
          TILE,
          F32,
          at(q, query),
          1,
          width,
          at(dk, key),
          keyWidth,
          at(dk, key),
          keyWidth,
          columns,
          headDim,
          rows,
        );
        gemm(
          scores,
          1,
          TILE,
          F32,
          at(dy, query),
          1,
          width,
          at(dv, key),
          keyWidth,
          at(dv, key),
          keyWidth,
          columns,
          headDim,
          rows,
        );
      }
    }
  }
}
