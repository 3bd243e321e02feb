import { at, copyRow, get, put } from '../shared/simd.as';
import { nearestCode } from './nearest-code.as';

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
      const code = at(out, row * stages + stage);
      nearestCode(left, codebook, code, 1, codes, width, 0, 1);
      const chosen = at(codebook, load<i32>(code) * width);
      for (let i = 0; i < width; i += 4)
        put(left, i, width, f32x4.sub(get(left, i), get(chosen, i)));
    }
  }
}
