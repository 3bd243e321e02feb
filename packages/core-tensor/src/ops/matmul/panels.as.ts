// The inside of a matrix product. A panel is a few lines of a matrix, interleaved as [depth, lines],
// and a panel of 4 times one of 8 gives a tile that stays in registers.
import { BF16, F16, F32, floatAt, widen } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { at, get, mad, put, splat } from '../shared/simd.as';

/** Stores four vectors' first lanes at `out`, their second lanes `pitch` floats on, and so on. */
export function storeTransposed(out: usize, pitch: i32, a: v128, b: v128, c: v128, d: v128): void {
  const lowAb = v128.shuffle<f32>(a, b, 0, 4, 1, 5);
  const lowCd = v128.shuffle<f32>(c, d, 0, 4, 1, 5);
  const highAb = v128.shuffle<f32>(a, b, 2, 6, 3, 7);
  const highCd = v128.shuffle<f32>(c, d, 2, 6, 3, 7);
  v128.store(out, v128.shuffle<f64>(lowAb, lowCd, 0, 2));
  v128.store(at(out, pitch), v128.shuffle<f64>(lowAb, lowCd, 1, 3));
  v128.store(at(out, 2 * pitch), v128.shuffle<f64>(highAb, highCd, 0, 2));
  v128.store(at(out, 3 * pitch), v128.shuffle<f64>(highAb, highCd, 1, 3));
}

/** The floats of a panel. Its depth is rounded up, so that it can be written four steps at a time. */
export function panelSize(width: i32, depth: i32): i32 {
  return width * ((depth + 3) & ~3);
}

/** Where `line`, a multiple of 4, begins among panels of `width` lines. */
function lineIn(panels: usize, width: i32, depth: i32, line: i32): usize {
  return at(panels, panelSize(line & -width, depth) + (line & (width - 1)));
}

const sink = scratch(1);

/** Loads each cache line of short rows that lie far apart. With nothing else to do, many are on their way at once. */
function prefetch(rows: usize, pitch: usize, count: i32, bytes: usize): void {
  let any = 0;
  for (let offset: usize = 0; offset < bytes; offset += 64) {
    for (let i = 0, address = rows + offset; i < count; i++, address += pitch)
      any |= load<i32>(address);
  }
  store<i32>(sink, any);
}

/** @inline */
function transposeLines(
  format: i32,
  a: usize,
  b: usize,
  c: usize,
  d: usize,
  depth: i32,
  out: usize,
  width: i32,
): void {
  for (
    let i: usize = 0;
    i < floatAt(format, 0, depth);
    i = floatAt(format, i, 4), out = at(out, 4 * width)
  )
    storeTransposed(
      out,
      width,
      widen(format, a + i),
      widen(format, b + i),
      widen(format, c + i),
      widen(format, d + i),
    );
}

/** Panels of lines that each lie in order, `stride` apart. The last line fills up the last panel. */
export function packLines(
  out: usize,
  width: i32,
  format: i32,
  source: usize,
  stride: i32,
  lines: i32,
  depth: i32,
): void {
  const last = lines - 1;
  const pitch = floatAt(format, 0, stride);
  for (let line = 0; line < ((lines + width - 1) & -width); line += 4) {
    const a = source + pitch * min(line, last);
    const b = source + pitch * min(line + 1, last);
    const c = source + pitch * min(line + 2, last);
    const d = source + pitch * min(line + 3, last);
    if (line % 16 == 0) prefetch(a, pitch, min(16, lines - line), floatAt(format, 0, depth));
    const to = lineIn(out, width, depth, line);
    if (format == F32) transposeLines(F32, a, b, c, d, depth, to, width);
    else if (format == F16) transposeLines(F16, a, b, c, d, depth, to, width);
    else transposeLines(BF16, a, b, c, d, depth, to, width);
  }
}

/** @inline */
function copyLines(
  format: i32,
  a: usize,
  b: usize,
  c: usize,
  d: usize,
  lines: i32,
  out: usize,
  width: i32,
  depth: i32,
): void {
  for (let line = 0; line < lines; line += 4) {
    const to = lineIn(out, width, depth, line);
    const offset = floatAt(format, 0, line);
    v128.store(to, widen(format, a + offset));
    v128.store(at(to, width), widen(format, b + offset));
    v128.store(at(to, 2 * width), widen(format, c + offset));
    v128.store(at(to, 3 * width), widen(format, d + offset));
  }
}

/** Panels of lines that lie side by side, with steps of depth `stride` apart. What follows them fills up the last panel. */
export function packAcross(
  out: usize,
  width: i32,
  format: i32,
  source: usize,
  stride: i32,
  lines: i32,
  depth: i32,
): void {
  const last = depth - 1;
  const pitch = floatAt(format, 0, stride);
  const filled = (lines + width - 1) & -width;
  for (let step = 0; step < depth; step += 4, out = at(out, 4 * width)) {
    const a = source + pitch * step;
    const b = source + pitch * min(step + 1, last);
    const c = source + pitch * min(step + 2, last);
    const d = source + pitch * min(step + 3, last);
    if (step % 32 == 0) prefetch(a, pitch, min(32, depth - step), floatAt(format, 0, lines));
    if (format == F32) copyLines(F32, a, b, c, d, filled, out, width, depth);
    else if (format == F16) copyLines(F16, a, b, c, d, filled, out, width, depth);
    else copyLines(BF16, a, b, c, d, filled, out, width, depth);
  }
}

function storeRow(c: usize, addend: usize, columns: i32, low: v128, high: v128): void {
  put(c, 0, columns, f32x4.add(get(addend, 0), low));
  if (columns > 4) put(c, 4, columns, f32x4.add(get(addend, 4), high));
}

function storeWholeRow(c: usize, addend: usize, low: v128, high: v128): void {
  v128.store(c, f32x4.add(v128.load(addend), low));
  v128.store(c, f32x4.add(v128.load(addend, 16), high), 16);
}

/** An addend of nothing, with a pitch of 0. */
export const ZEROS = memory.data(32, 16);

/**
 * c [rows, columns] = the panels `a` times the panel `b`, plus `addend`, which may be c. It is
 * as fast as the processor multiplies; a larger tile, or an unrolled loop, makes V8 spill registers.
 */
export function multiplyPanels(
  a: usize,
  b: usize,
  depth: i32,
  c: usize,
  cRow: i32,
  addend: usize,
  addendRow: i32,
  rows: i32,
  columns: i32,
): void {
  const end = at(b, 8 * depth);
  for (; rows > 2; rows -= 4, a = at(a, panelSize(4, depth))) {
    let low0 = splat(0),
      high0 = low0,
      low1 = low0,
      high1 = low0;
    let low2 = low0,
      high2 = low0,
      low3 = low0,
      high3 = low0;
    for (let left = a, right = b; right < end; left += 16, right += 32) {
      const low = v128.load(right);
      const high = v128.load(right, 16);
      let factor = v128.load32_splat(left);
      low0 = mad(factor, low, low0);
      high0 = mad(factor, high, high0);
      factor = v128.load32_splat(left, 4);
      low1 = mad(factor, low, low1);
      high1 = mad(factor, high, high1);
      factor = v128.load32_splat(left, 8);
      low2 = mad(factor, low, low2);
      high2 = mad(factor, high, high2);
      factor = v128.load32_splat(left, 12);
      low3 = mad(factor, low, low3);
      high3 = mad(factor, high, high3);
    }
    if (rows >= 4 && columns >= 8) {
      storeWholeRow(c, addend, low0, high0);
      storeWholeRow(at(c, cRow), at(addend, addendRow), low1, high1);
      storeWholeRow(at(c, 2 * cRow), at(addend, 2 * addendRow), low2, high2);
      storeWholeRow(at(c, 3 * cRow), at(addend, 3 * addendRow), low3, high3);
    } else {
      storeRow(c, addend, columns, low0, high0);
      storeRow(at(c, cRow), at(addend, addendRow), columns, low1, high1);
      storeRow(at(c, 2 * cRow), at(addend, 2 * addendRow), columns, low2, high2);
      if (rows > 3) storeRow(at(c, 3 * cRow), at(addend, 3 * addendRow), columns, low3, high3);
    }
    c = at(c, 4 * cRow);
    addend = at(addend, 4 * addendRow);
  }
  if (rows <= 0) return;
  // Half a tile, for the last one or two rows.
  let low0 = splat(0),
    high0 = low0,
    low1 = low0,
    high1 = low0;
  for (; b < end; a += 16, b += 32) {
    const low = v128.load(b);
    const high = v128.load(b, 16);
    let factor = v128.load32_splat(a);
    low0 = mad(factor, low, low0);
    high0 = mad(factor, high, high0);
    factor = v128.load32_splat(a, 4);
    low1 = mad(factor, low, low1);
    high1 = mad(factor, high, high1);
  }
  storeRow(c, addend, columns, low0, high0);
  if (rows > 1) storeRow(at(c, cRow), at(addend, addendRow), columns, low1, high1);
}
