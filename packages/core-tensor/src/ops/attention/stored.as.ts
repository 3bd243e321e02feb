// Keys and values in 16 bits are widened a tile of one head at a time, into a place in the cache.
import { F32, floatAt, widen } from '../shared/halves.as';
import { at } from '../shared/simd.as';
import { TILE } from './running-softmax.as';

const MAX_HEAD_DIM = 256;
/** [TILE, MAX_HEAD_DIM] */
const widened = memory.data(TILE * MAX_HEAD_DIM * 4, 16);

/** How far apart the rows that `floatRows` gives lie, if the stored ones lie `stride` apart. */
export function floatStride(format: i32, stride: i32, headDim: i32): i32 {
  return format == F32 ? stride : (headDim + 3) & ~3;
}

/** `count` stored rows from element `first`, as floats that last until the next call. */
export function floatRows(
  format: i32,
  stored: usize,
  first: i32,
  stride: i32,
  count: i32,
  headDim: i32,
): usize {
  if (format == F32) return at(stored, first);
  let out = widened;
  for (let j = 0; j < count; j++) {
    const row = floatAt(format, stored, first + j * stride);
    for (let d = 0; d < headDim; d += 4, out += 16) v128.store(out, widen(format, row + 2 * d));
  }
  return widened;
}
