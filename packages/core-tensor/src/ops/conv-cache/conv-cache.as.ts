import { at, copyRow } from '../shared/simd.as';

/**
 * @kernel past [batch, overlap] and x [batch, count, hop] -> out [batch, count, overlap + hop].
 * Each window starts with the end of the one before, and the end of the last is kept in `past`.
 */
export function slideWindows(
  x: usize,
  past: usize,
  out: usize,
  batch: i32,
  count: i32,
  overlap: i32,
  hop: i32,
): void {
  for (let b = 0; b < batch; b++, past = at(past, overlap)) {
    let end = past;
    for (let i = 0; i < count; i++, x = at(x, hop), out = at(out, overlap + hop)) {
      copyRow(out, end, overlap);
      copyRow(at(out, overlap), x, hop);
      end = at(out, hop);
    }
    copyRow(past, end, overlap);
  }
}
