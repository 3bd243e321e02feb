// Attention for many queries: both products of each 64 x 64 tile of scores go through `gemm`.
import { gemm } from '../matmul/gemm.as';
import { exp } from '../shared/math.as';
import { at, clear, get, splat } from '../shared/simd.as';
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

/** [TILE, TILE] */
const scoreGradients = memory.data(TILE * TILE * 4, 16);

/** tile [rows, columns] = a [rows, headDim] times the transpose of b [columns, headDim] */
function products(
  tile: usize,
  a: usize,
  aRow: i32,
  b: usize,
  bRow: i32,
  rows: i32,
  columns: i32,
  headDim: i32,
): void {
  clear(tile, rows * TILE);
  gemm(a, aRow, 1, b, bRow, 1, tile, TILE, rows, columns, headDim);
}

/** @kernel */
export function attention(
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
  const width = heads * headDim;
  const keyWidth = keyHeads * headDim;
  const stride = floatStride(format, keyWidth, headDim);
  clear(out, batch * queries * width);
  for (let plane = 0; plane < batch * heads; plane++) {
    const b = plane / heads;
    const head = plane % heads;
    for (let top = 0; top < queries; top += TILE) {
      const rows = min(TILE, queries - top);
      const firstRow = (b * queries + top) * heads + head;
      const output = at(out, firstRow * headDim);
      const rowPositions = at(queryPositions, b * queryPositionStride + top);
      beginSoftmax(rows);
      for (let left = 0; left < keys; left += TILE) {
        const columns = min(TILE, keys - left);
        const columnPositions = at(keyPositions, b * keyPositionStride + left);
        if (!maySee(rowPositions, rows, columnPositions, columns, window)) continue;
        const key = (b * keys + left) * keyWidth + (head / (heads / keyHeads)) * headDim;
        products(
          scores,
          at(q, firstRow * headDim),
          width,
          floatRows(format, k, key, keyWidth, columns, headDim),
          stride,
          rows,
          columns,
          headDim,
        );
        for (let i = 0; i < rows; i++) {
          const row = at(scores, i * TILE);
          maskScores(row, columns, scale, at(rowPositions, i), columnPositions, window);
          absorb(i, row, columns, at(output, i * width), headDim);
        }
        const values = floatRows(format, v, key, keyWidth, columns, headDim);
        gemm(scores, TILE, 1, values, 1, stride, output, width, rows, headDim, columns);
      }
      for (let i = 0; i < rows; i++)
        endSoftmax(i, at(output, i * width), headDim, at(logSums, firstRow + i * heads));
    }
  }
}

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

/** @kernel `statistics` [batch, queries, heads, 2] holds each row's log sum and dot(dy, y). */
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
): void {
  const width = heads * headDim;
  const keyWidth = keyHeads * headDim;
  clear(out, batch * queries * width);
  clear(dk, batch * keys * keyWidth);
  clear(dv, batch * keys * keyWidth);
  for (let plane = 0; plane < batch * heads; plane++) {
    const b = plane / heads;
    const head = plane % heads;
    for (let top = 0; top < queries; top += TILE) {
      const rows = min(TILE, queries - top);
      const firstRow = (b * queries + top) * heads + head;
      const query = firstRow * headDim;
      const rowPositions = at(queryPositions, b * queryPositionStride + top);
      for (let left = 0; left < keys; left += TILE) {
        const columns = min(TILE, keys - left);
        const columnPositions = at(keyPositions, b * keyPositionStride + left);
        if (!maySee(rowPositions, rows, columnPositions, columns, window)) continue;
        const key = (b * keys + left) * keyWidth + (head / (heads / keyHeads)) * headDim;
        products(scores, at(q, query), width, at(k, key), keyWidth, rows, columns, headDim);
        products(
          scoreGradients,
          at(dy, query),
          width,
          at(v, key),
          keyWidth,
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
          at(k, key),
          1,
          keyWidth,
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
          at(q, query),
          1,
          width,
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
          at(dy, query),
          1,
          width,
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
