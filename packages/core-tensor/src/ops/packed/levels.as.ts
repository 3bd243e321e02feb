// The product of one row with quantised weights. A field is masked where it lies, and not shifted
// down, so it is read too large by a power of two, by which x is divided beforehand.
import { scratch } from '../shared/scratch.as';
import { at, get, mad, splat, sumLanes } from '../shared/simd.as';
import { BLOCK, blockAt, lowOf, Q4, Q8, stepOf } from './layout.as';

/** The blocks of x that are held at a time. */
export const HELD_BLOCKS = 256;
/** [HELD_BLOCKS, 9, 4]: each block's eight quads, divided, and then their sum. */
const held = scratch(HELD_BLOCKS * 36);
const HELD_BYTES = 144;
const fence = scratch(4);

/** Of the fields in the low half of a word, for Q4 and then for Q8. */
const MASKS = memory.data<i32>([0xf, 0xf0, 0xf00, 0xf000, 0xff, 0xff00]);

export function holdBlocks(format: i32, x: usize, blocks: i32): void {
  const bits = format == Q4 ? 4 : 8;
  for (let to = held; blocks > 0; blocks--, x = at(x, BLOCK), to += HELD_BYTES) {
    let sum = splat(0);
    for (let n = 0; n < 8; n++) {
      const inverse = i32x4.splat((127 - ((bits * n) & 15)) << 23);
      v128.store(to + 16 * n, f32x4.mul(get(x, 4 * n), inverse));
      sum = f32x4.add(sum, get(x, 4 * n));
    }
    v128.store(to, sum, 128);
  }
}

function field(words: v128, mask: v128): v128 {
  return f32x4.convert_i32x4_s(v128.and(words, mask));
}

/** Four quads of x times the levels that four masks pick. */
function dotQuads(x: usize, a: v128, b: v128, m0: v128, m1: v128, m2: v128, m3: v128): v128 {
  const front = mad(v128.load(x), field(a, m0), f32x4.mul(v128.load(x, 16), field(a, m1)));
  const back = mad(v128.load(x, 32), field(b, m2), f32x4.mul(v128.load(x, 48), field(b, m3)));
  return f32x4.add(front, back);
}

function dotBlocks(format: i32, words: usize, grids: usize, blocks: i32): v128 {
  const m0 = v128.load32_splat(MASKS + (format == Q4 ? 0 : 16));
  const m1 = v128.load32_splat(MASKS + (format == Q4 ? 4 : 20));
  const m2 = format == Q4 ? v128.load32_splat(MASKS, 8) : m0;
  const m3 = format == Q4 ? v128.load32_splat(MASKS, 12) : m1;
  let total = splat(0);
  let x = held;
  const end = at(grids, blocks);
  do {
    const a = v128.load(words);
    const front = dotQuads(x, a, format == Q4 ? a : i32x4.shr_u(a, 16), m0, m1, m2, m3);
    // V8 does all of a block's loads before its arithmetic, and then spills. A store parts them.
    v128.store(fence, front);
    const c = format == Q4 ? i32x4.shr_u(a, 16) : v128.load(words, 16);
    const back = dotQuads(x + 64, c, format == Q4 ? c : i32x4.shr_u(c, 16), m0, m1, m2, m3);
    const offsets = f32x4.mul(v128.load(x, 128), lowOf(grids));
    total = f32x4.add(total, mad(f32x4.add(front, back), stepOf(grids), offsets));
    x += HELD_BYTES;
    words = blockAt(format, words, 1);
    grids += 4;
  } while (grids < end);
  return total;
}

/** The product of the held x with `blocks` blocks from `first`. */
export function dotHeld(format: i32, words: usize, grids: usize, first: i32, blocks: i32): f32 {
  words = blockAt(format, words, first);
  grids = at(grids, first);
  return sumLanes(
    format == Q4 ? dotBlocks(Q4, words, grids, blocks) : dotBlocks(Q8, words, grids, blocks),
  );
}
