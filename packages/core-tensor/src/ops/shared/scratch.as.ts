// Static data is one for all threads. What a routine writes and reads back belongs here.

/** Imported, and different on each thread. */
declare const base: usize;

/** As much as the back end sets aside for each thread. */
const BYTES = 2 << 20;
let taken = 0;

/** For a constant at the top of a file: room for `floats` floats, whose values last for one call. */
export function scratch(floats: i32): usize {
  const address = base + taken;
  taken += (4 * floats + 63) & ~63;
  if (taken > BYTES) unreachable();
  return address;
}
