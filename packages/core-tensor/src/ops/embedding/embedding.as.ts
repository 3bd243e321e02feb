import { FAULT_INDEX } from '../shared/faults.as';
import { at, clear, copyRow, get, put } from '../shared/simd.as';

/**
 * @kernel out [count, width] = table [entries, width] at ids [count]
 * @parallel items: count, work: 3 * count * width
 */
export function gather(
  table: usize,
  ids: usize,
  out: usize,
  fault: usize,
  count: i32,
  entries: i32,
  width: i32,
  from: i32,
  to: i32,
): void {
  for (let i = from; i < to; i++) {
    const id = load<i32>(at(ids, i));
    if (id < 0 || id >= entries) store<i32>(fault, FAULT_INDEX);
    else copyRow(at(out, i * width), at(table, id * width), width);
  }
}

/** @kernel out [entries, width] = the sums of values [count, width] by ids [count] */
export function scatterAdd(
  values: usize,
  ids: usize,
  out: usize,
  fault: usize,
  count: i32,
  entries: i32,
  width: i32,
): void {
  clear(out, entries * width);
  for (let i = 0; i < count; i++) {
    const id = load<i32>(at(ids, i));
    if (id < 0 || id >= entries) {
      store<i32>(fault, FAULT_INDEX);
      continue;
    }
    const row = at(out, id * width);
    for (let j = 0; j < width; j += 4)
      put(row, j, width, f32x4.add(get(row, j), get(values, i * width + j)));
  }
}
