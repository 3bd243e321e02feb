// Attention for many queries. Scores and outputs are kept transposed, with eight queries side by
// side, so that the softmax works down the lanes and its weights are a panel as they stand.
import { multiplyPanels, packAcross, packLines, panelSize, ZEROS } from '../matmul/panels.as';
import { F32, floatAt } from '../shared/halves.as';
import { exp2 } from '../shared/math.as';
import { scratch } from '../shared/scratch.as';
import { at, clear, get, mad, scaleRow, splat } from '../shared/simd.as';
import { keysInSight, keysSeenByAll, visible } from './mask.as';

/** The keys that are packed at a time, and the panels of queries that then pass over them. */
const KEYS = 128;
const PANELS = 24;
const MAX_HEAD_DIM = 256;

const packedKeys = scratch(KEYS * MAX_HEAD_DIM);
const packedValues = scratch(KEYS * MAX_HEAD_DIM);
/** [PANELS, headDim, 8] */
const packedQueries = scratch(PANELS * MAX_HEAD_DIM * 8);
const outputs = scratch(PANELS * MAX_HEAD_DIM * 8);
/** [PANELS, 8]. Scores are in powers of two. */
const maxima = scratch(PANELS * 8);
const sums = scratch(PANELS * 8);
/** [KEYS, 8] */
const scores = scratch(KEYS * 8);

/** Sets the scores of four queries for the keys that they do not see to -Infinity. */
function hide(column: usize, keys: i32, positions: v128, keyPositions: usize, window: i32): void {
  const hidden = splat(-Infinity);
  for (let j = 0; j < keys; j++, column += 32) {
    const seen = visible(positions, v128.load32_splat(at(keyPositions, j)), window);
    v128.store(column, v128.bitselect(v128.load(column), hidden, seen));
  }
}

/** Turns the scores of four queries into weights, and rescales what they hold to the new maxima. */
function absorb(column: usize, keys: i32, query: i32, output: usize, headDim: i32): void {
  const end = at(column, 8 * keys);
  const previous = get(maxima, query);
  let largest = previous;
  for (let score = column; score < end; score += 32)
    largest = f32x4.pmax(largest, v128.load(score));
  let total = splat(0);
  for (let score = column; score < end; score += 32) {
    const weights = exp2(f32x4.sub(v128.load(score), largest));
    v128.store(score, weights);
    total = f32x4.add(total, weights);
  }
  const decay = exp2(f32x4.sub(previous, largest));
  v128.store(at(maxima, query), largest);
  v128.store(at(sums, query), mad(get(sums, query), decay, total));
  for (let d = 0; d < headDim; d++, output += 32)
    v128.store(output, f32x4.mul(v128.load(output), decay));
}

/** Adds the first `keys` of `packed` keys to one panel's running softmax. The first `shown` need no mask. */
function attendPanel(
  panel: i32,
  packed: i32,
  keys: i32,
  shown: i32,
  headDim: i32,
  positions: usize,
  keyPositions: usize,
  window: i32,
): void {
  const offset = panel * panelSize(8, headDim);
  const output = at(outputs, offset);
  multiplyPanels(packedKeys, at(packedQueries, offset), headDim, scores, 8, ZEROS, 0, keys, 8);
  for (let lane = 0; lane < 8; lane += 4) {
    if (shown < keys)
      hide(
        at(scores, 8 * shown + lane),
        keys - shown,
        get(positions, lane),
        at(keyPositions, shown),
        window,
      );
    absorb(at(scores, lane), keys, 8 * panel + lane, at(output, lane), headDim);
  }
  for (let d = 0; d < headDim; d += 4) {
    const rows = at(output, 8 * d);
    multiplyPanels(at(packedValues, panelSize(d, packed)), scores, keys, rows, 8, rows, 8, 4, 8);
  }
}

function begin(q: usize, width: i32, rows: i32, headDim: i32, scale: f32): void {
  const lanes = (rows + 7) & ~7;
  packLines(packedQueries, 8, F32, q, width, rows, headDim);
  scaleRow(packedQueries, panelSize(lanes, headDim), scale * <f32>Math.LOG2E);
  clear(outputs, panelSize(lanes, headDim));
  clear(sums, lanes);
  // Finite, so that hidden keys give 2^-Infinity, not 2^NaN.
  for (let i = 0; i < lanes; i += 4) v128.store(at(maxima, i), splat(-f32.MAX_VALUE));
}

/** Stores each query's normalised output, and the natural logarithm of its denominator. */
function end(out: usize, logSums: usize, heads: i32, rows: i32, headDim: i32): void {
  for (let i = 0; i < rows; i++, out = at(out, heads * headDim)) {
    const sum = load<f32>(at(sums, i));
    const factor: f32 = sum == 0 ? 0 : 1 / sum;
    const column = at(outputs, panelSize(i & ~7, headDim) + (i & 7));
    for (let d = 0; d < headDim; d++) store<f32>(at(out, d), load<f32>(at(column, 8 * d)) * factor);
    const logSum = load<f32>(at(maxima, i)) * <f32>Math.LN2 + Mathf.log(sum);
    store<f32>(at(logSums, i * heads), sum == 0 ? 0 : logSum);
  }
}

/**
 * @kernel
 * @parallel items: batch * heads * Math.ceil(queries / 8), work: 2 * batch * heads * queries * keys * headDim
 */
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
  from: i32,
  to: i32,
): void {
  const keyWidth = keyHeads * headDim;
  const panelsOfHead = (queries + 7) / 8;
  for (let item = from; item < to;) {
    const b = item / panelsOfHead / heads;
    const head = (item / panelsOfHead) % heads;
    const top = 8 * (item % panelsOfHead);
    const panels = min(min(PANELS, to - item), panelsOfHead - top / 8);
    const rows = min(8 * panels, queries - top);
    const firstRow = (b * queries + top) * heads + head;
    begin(at(q, firstRow * headDim), heads * headDim, rows, headDim, scale);
    for (let left = 0; left < keys; left += KEYS) {
      const columns = min(KEYS, keys - left);
      const columnPositions = at(keyPositions, b * keyPositionStride + left);
      const key = (b * keys + left) * keyWidth + (head / (heads / keyHeads)) * headDim;
      let isPacked = false;
      for (let panel = 0; panel < panels; panel++) {
        const positions = at(queryPositions, b * queryPositionStride + top + 8 * panel);
        const lanes = min(8, rows - 8 * panel);
        const inSight = keysInSight(positions, lanes, columnPositions, columns, window);
        if (inSight == 0) continue;
        if (!isPacked) {
          packLines(packedKeys, 4, format, floatAt(format, k, key), keyWidth, columns, headDim);
          packAcross(packedValues, 4, format, floatAt(format, v, key), keyWidth, headDim, columns);
          isPacked = true;
        }
        const shown = keysSeenByAll(positions, lanes, columnPositions, inSight, window);
        attendPanel(panel, columns, inSight, shown, headDim, positions, columnPositions, window);
      }
    }
    end(at(out, firstRow * headDim), at(logSums, firstRow), heads, rows, headDim);
    item += panels;
  }
}
