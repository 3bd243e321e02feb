import { at, get, mad, put } from '../shared/simd.as';

/** The angle of one pair as a signed fraction of a turn, in units of 2^-32. */
function phase(turns: usize, pair: i32, position: i32): i32 {
  const fraction = rotl<u64>(load<u64>(at(turns, 2 * pair)), 32);
  return <i32>((fraction * <u64>(<i64>position)) >> 32);
}

// V8 rebuilds a vector constant with several instructions at each use; a load takes one.
// prettier-ignore
const SINE = memory.data<f32>([
  <f32>(Math.PI / 2147483648), // The radians of a phase of 1.
  -1.0 / 39916800, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, // Taylor's series.
]);

function constant(index: i32): v128 {
  return v128.load32_splat(SINE + (index << 2));
}

/** The sines of four phases: each is mirrored into a quarter turn either side of 0. */
function sine(phases: v128): v128 {
  const far = i32x4.shr_s(v128.xor(phases, i32x4.shl(phases, 1)), 31);
  const near = v128.bitselect(i32x4.sub(i32x4.splat(i32.MIN_VALUE), phases), phases, far);
  const x = f32x4.mul(f32x4.convert_i32x4_s(near), constant(0));
  const square = f32x4.mul(x, x);
  let series = mad(square, constant(1), constant(2));
  series = mad(series, square, constant(3));
  series = mad(series, square, constant(4));
  series = mad(series, square, constant(5));
  return mad(f32x4.mul(series, square), x, x);
}

const QUARTER_TURN = 1 << 30;

/** x [heads, pairs, 2], two pairs at a time. `out` may be x. */
export function rotateHeads(
  x: usize,
  out: usize,
  heads: i32,
  pairs: i32,
  turns: usize,
  position: i32,
): void {
  for (let pair = 0; pair < pairs; pair += 2) {
    const first = phase(turns, pair, position);
    const second = phase(turns, pair + 1, position);
    const cosines = sine(i32x4.add(i32x4(first, first, second, second), i32x4.splat(QUARTER_TURN)));
    const sines = sine(i32x4(-first, first, -second, second));
    for (let start = 0; start < heads * 2 * pairs; start += 2 * pairs) {
      const values = get(x, start + 2 * pair);
      const swapped = v128.shuffle<f32>(values, values, 1, 0, 3, 2);
      put(
        out,
        start + 2 * pair,
        start + 2 * pairs,
        mad(values, cosines, f32x4.mul(swapped, sines)),
      );
    }
  }
}

/**
 * @kernel x [rows, heads, pairs, 2]. The positions repeat with `period`.
 * @parallel items: rows, work: rows * pairs * (60 + 8 * heads)
 */
export function rope(
  x: usize,
  positions: usize,
  turns: usize,
  out: usize,
  rows: i32,
  heads: i32,
  pairs: i32,
  period: i32,
  direction: i32,
  from: i32,
  to: i32,
): void {
  for (let row = from; row < to; row++) {
    const position = load<i32>(at(positions, row % period)) * direction;
    const start = row * heads * 2 * pairs;
    rotateHeads(at(x, start), at(out, start), heads, pairs, turns, position);
  }
}
