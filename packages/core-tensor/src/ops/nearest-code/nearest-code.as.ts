import { scratch } from '../shared/scratch.as';
import { at, copyRow, get, keep, mad, put, splat, sumEach } from '../shared/simd.as';

const distances = scratch(4);

function addSquare(total: v128, x: v128, code: v128, inside: v128): v128 {
  const difference = v128.and(f32x4.sub(x, code), inside);
  return mad(difference, difference, total);
}

/** Four codes at a time; past the end of the codebook, the last one repeats. */
function nearest(x: usize, codebook: usize, codes: i32, width: i32): i32 {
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
  return best;
}

/**
 * @kernel x [rows, width], codebook [stages, codes, width] -> out [rows, stages]. Each stage codes
 * what those before it left over, which is kept in `rest`.
 * @parallel items: rows, work: 2 * rows * stages * codes * width
 */
export function residualCodes(
  x: usize,
  codebook: usize,
  rest: usize,
  out: usize,
  rows: i32,
  stages: i32,
  codes: i32,
  width: i32,
  from: i32,
  to: i32,
): void {
  copyRow(at(rest, from * width), at(x, from * width), (to - from) * width);
  for (let stage = 0; stage < stages; stage++, codebook = at(codebook, codes * width)) {
    for (let row = from; row < to; row++) {
      const left = at(rest, row * width);
      const code = nearest(left, codebook, codes, width);
      store<i32>(at(out, row * stages + stage), code);
      const chosen = at(codebook, code * width);
      for (let i = 0; i < width; i += 4)
        put(left, i, width, f32x4.sub(get(left, i), get(chosen, i)));
    }
  }
}
