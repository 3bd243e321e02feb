import { scratch } from '../shared/scratch.as';
import { at, get, keep, mad, splat, sumEach } from '../shared/simd.as';

const distances = scratch(4);

function addSquare(total: v128, x: v128, code: v128, inside: v128): v128 {
  const difference = v128.and(f32x4.sub(x, code), inside);
  return mad(difference, difference, total);
}

/**
 * @kernel Four codes at a time; past the end of the codebook, the last one repeats.
 * @parallel items: rows, work: 2 * rows * codes * width
 */
export function nearestCode(
  x: usize,
  codebook: usize,
  out: usize,
  rows: i32,
  codes: i32,
  width: i32,
  from: i32,
  to: i32,
): void {
  x = at(x, from * width);
  for (let row = from; row < to; row++, x = at(x, width)) {
    let best = 0;
    let least: f32 = Infinity;
    for (let first = 0; first < codes; first += 4) {
      const c0 = at(codebook, first * width);
      const c1 = at(codebook, min(first + 1, codes - 1) * width);
      const c2 = at(codebook, min(first + 2, codes - 1) * width);
      const c3 = at(codebook, min(first + 3, codes - 1) * width);
      let s0 = splat(0),
        s1 = s0,
        s2 = s0,
        s3 = s0;
      for (let i = 0; i < width; i += 4) {
        const inside = keep(i32x4.splat(-1), i, width, 0);
        const values = get(x, i);
        s0 = addSquare(s0, values, get(c0, i), inside);
        s1 = addSquare(s1, values, get(c1, i), inside);
        s2 = addSquare(s2, values, get(c2, i), inside);
        s3 = addSquare(s3, values, get(c3, i), inside);
      }
      const four = sumEach(s0, s1, s2, s3);
      if (!v128.any_true(f32x4.lt(four, splat(least)))) continue;
      v128.store(distances, four);
      for (let lane = 0; lane < 4; lane++) {
        const distance = load<f32>(at(distances, lane));
        if (distance < least) {
          least = distance;
          best = first + lane;
        }
      }
    }
    store<i32>(at(out, row), best);
  }
}
