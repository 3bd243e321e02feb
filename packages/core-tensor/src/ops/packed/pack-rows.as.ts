import { FAULT_HALF, FAULT_WEIGHT } from '../shared/faults.as';
import { exceeds, F16, F32, floatAt, LARGEST_HALF, narrow, widen } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { at, copyRow, get, mad, maxLanes, splat, sumLanes } from '../shared/simd.as';
import { BLOCK, blockAt, Q8 } from './layout.as';

/** Far below where a block's range would overflow. */
const LARGEST_WEIGHT: f32 = 1e30;

/** [BLOCK]: the block that is being packed. */
const values = scratch(BLOCK);

/** Fills `values` with `count` floats, and then with the last of them, which widens no grid. */
function readBlock(format: i32, source: usize, count: i32): void {
  for (let i = 0; i < count; i += 4)
    v128.store(at(values, i), widen(format, floatAt(format, source, i)));
  for (let i = count; i < BLOCK; i++) store<f32>(at(values, i), load<f32>(at(values, count - 1)));
}

/** The bf16 next to x, away from zero or towards it. */
function roundTo(x: f32, away: bool): f32 {
  return reinterpret<f32>((reinterpret<u32>(x) + (away ? 0xffff : 0)) & 0xffff0000);
}

function nearestBf16(x: f32): f32 {
  const bits = reinterpret<u32>(x);
  return reinterpret<f32>((bits + 0x7fff + ((bits >> 16) & 1)) & 0xffff0000);
}

// The block's grid, and its highest level.
let low: f32 = 0;
let step: f32 = 0;
let top: f32 = 0;

/** Makes the grid just span the block. */
function span(): void {
  let lows = get(values, 0);
  let highs = lows;
  for (let i = 4; i < BLOCK; i += 4) {
    lows = f32x4.pmin(lows, get(values, i));
    highs = f32x4.pmax(highs, get(values, i));
  }
  const least = -maxLanes(f32x4.neg(lows));
  low = roundTo(least, least < 0);
  // Division may be off by a bit, which must not push an exact step to the next bf16.
  step = roundTo((maxLanes(highs) - low) * (<f32>0.99999 / top), true);
}

/** `x` is measured from the low end. */
function nearestLevels(x: v128, perStep: f32): v128 {
  const exact = f32x4.mul(x, splat(perStep));
  return f32x4.nearest(f32x4.pmin(f32x4.pmax(exact, splat(0)), splat(top)));
}

/**
 * Takes the least-squares grid for the levels that the values now have. The step is fitted after the
 * low end is rounded, so the error never grows.
 */
function refit(): void {
  const perStep: f32 = 1 / max<f32>(step, 1e-37);
  let levels = splat(0),
    squares = levels,
    heights = levels,
    products = levels;
  for (let i = 0; i < BLOCK; i += 4) {
    const x = f32x4.sub(get(values, i), splat(low));
    const level = nearestLevels(x, perStep);
    levels = f32x4.add(levels, level);
    squares = mad(level, level, squares);
    heights = f32x4.add(heights, x);
    products = mad(level, x, products);
  }
  const sum = sumLanes(levels);
  const square = sumLanes(squares);
  const product = sumLanes(products);
  const spread = <f32>BLOCK * square - sum * sum;
  if (spread == 0) return;
  const newLow = nearestBf16(low + (square * sumLanes(heights) - sum * product) / spread);
  const newStep = nearestBf16((product - (newLow - low) * sum) / square);
  if (newStep <= 0) return;
  low = newLow;
  step = newStep;
}

function quantise(bits: i32, block: usize, grid: usize): void {
  top = <f32>((1 << bits) - 1);
  span();
  if (bits == 4) refit();
  store<u32>(grid, (reinterpret<u32>(low) >> 16) | reinterpret<u32>(step));

  const perStep: f32 = 1 / max<f32>(step, 1e-37);
  for (let i = 0; i < BLOCK; block += 16) {
    let fields = splat(0);
    for (let shift = 0; shift < 32; shift += bits, i += 4) {
      const levels = nearestLevels(f32x4.sub(get(values, i), splat(low)), perStep);
      fields = v128.or(fields, i32x4.shl(i32x4.trunc_sat_f32x4_s(levels), shift));
    }
    v128.store(block, fields);
  }
}

/**
 * @kernel Packs `rows` rows of source [.., width] from `sourceRow`, into the rows from `firstRow`.
 * @parallel items: rows, work: 40 * rows * width
 */
export function packRows(
  source: usize,
  out: usize,
  grids: usize,
  fault: usize,
  sourceFormat: i32,
  format: i32,
  rows: i32,
  width: i32,
  blocks: i32,
  sourceRow: i32,
  firstRow: i32,
  from: i32,
  to: i32,
): void {
  let sizes = splat(0);
  for (let row = from, index = (firstRow + from) * blocks; row < to; row++) {
    for (let column = 0; column < width; column += BLOCK, index++) {
      const floats = floatAt(sourceFormat, source, (sourceRow + row) * width + column);
      readBlock(sourceFormat, floats, min(BLOCK, width - column));
      // As integers, in which NaN is the largest.
      for (let i = 0; i < BLOCK; i += 4) sizes = i32x4.max_s(sizes, f32x4.abs(get(values, i)));
      const block = blockAt(format, out, index);
      if (format >= Q8) quantise(format == Q8 ? 8 : 4, block, at(grids, index));
      else if (format == F32) copyRow(block, values, BLOCK);
      else
        for (let i = 0; i < BLOCK; i += 4)
          v128.store64_lane(block + 2 * i, narrow(format, get(values, i)), 0);
    }
  }
  if (exceeds(sizes, sourceFormat == F16 ? LARGEST_HALF : LARGEST_WEIGHT))
    store<i32>(fault, FAULT_WEIGHT);
  else if (format == F16 && exceeds(sizes, LARGEST_HALF)) store<i32>(fault, FAULT_HALF);
}
