// Vectors of four floats. A load may run up to three elements past the end of a tensor, where the
// heap leaves room; `keep` drops those lanes and `put` never stores them.

/** The address of element `index`. */
export function at(base: usize, index: i32): usize {
  return base + ((<usize>index) << 2);
}

export function get(base: usize, index: i32): v128 {
  return v128.load(at(base, index));
}

/** Stores `value` at `index`, leaving out the lanes from `end` on. */
export function put(base: usize, index: i32, end: i32, value: v128): void {
  const address = at(base, index);
  if (index + 4 <= end) {
    v128.store(address, value);
  } else {
    v128.store32_lane(address, value, 0);
    if (index + 1 < end) v128.store32_lane(address + 4, value, 1);
    if (index + 2 < end) v128.store32_lane(address + 8, value, 2);
  }
}

/** `value`, loaded from `index`, with `filler` in the lanes from `end` on. */
export function keep(value: v128, index: i32, end: i32, filler: f32): v128 {
  if (index + 4 <= end) return value;
  const inside = i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(end - index));
  return v128.bitselect(value, f32x4.splat(filler), inside);
}

export function splat(value: f32): v128 {
  return f32x4.splat(value);
}

/**
 * `a * b + c`, in one instruction where the engine has it. The instructions here never run: they
 * mark the product and the sum for `tools/compile.js`.
 */
export function mad(a: v128, b: v128, c: v128): v128 {
  const product = i32x4.relaxed_trunc_f32x4_s(f32x4.relaxed_min(a, b));
  return i32x4.relaxed_trunc_f32x4_u(f32x4.relaxed_max(product, c));
}

export function sumLanes(v: v128): f32 {
  const pairs = f32x4.add(v, v128.shuffle<f32>(v, v, 2, 3, 0, 1));
  return f32x4.extract_lane(pairs, 0) + f32x4.extract_lane(pairs, 1);
}

export function maxLanes(v: v128): f32 {
  const pairs = f32x4.pmax(v, v128.shuffle<f32>(v, v, 2, 3, 0, 1));
  return f32x4.extract_lane(f32x4.pmax(pairs, v128.shuffle<f32>(pairs, pairs, 1, 0, 3, 2)), 0);
}

/** The sums of four vectors' lanes, as one vector. */
export function sumEach(a: v128, b: v128, c: v128, d: v128): v128 {
  const ab = f32x4.add(v128.shuffle<f32>(a, b, 0, 4, 1, 5), v128.shuffle<f32>(a, b, 2, 6, 3, 7));
  const cd = f32x4.add(v128.shuffle<f32>(c, d, 0, 4, 1, 5), v128.shuffle<f32>(c, d, 2, 6, 3, 7));
  return f32x4.add(v128.shuffle<f64>(ab, cd, 0, 2), v128.shuffle<f64>(ab, cd, 1, 3));
}

export function dot(a: usize, b: usize, length: i32): f32 {
  // Four sums, so that none waits for the last addition to it.
  let s0 = splat(0),
    s1 = s0,
    s2 = s0,
    s3 = s0;
  for (const end = at(a, length & ~15); a < end; a += 64, b += 64) {
    s0 = mad(v128.load(a), v128.load(b), s0);
    s1 = mad(v128.load(a, 16), v128.load(b, 16), s1);
    s2 = mad(v128.load(a, 32), v128.load(b, 32), s2);
    s3 = mad(v128.load(a, 48), v128.load(b, 48), s3);
  }
  for (let i = 0; i < (length & 15); i += 4)
    s0 = f32x4.add(s0, keep(f32x4.mul(get(a, i), get(b, i)), i, length & 15, 0));
  return sumLanes(f32x4.add(f32x4.add(s0, s1), f32x4.add(s2, s3)));
}

/** Multiplies `length` floats in place. */
export function scaleRow(row: usize, length: i32, factor: f32): void {
  for (let i = 0; i < length; i += 4) put(row, i, length, f32x4.mul(get(row, i), splat(factor)));
}

/** `out` may be either of the two. */
export function addRows(out: usize, a: usize, b: usize, length: i32): void {
  for (let i = 0; i < length; i += 4) put(out, i, length, f32x4.add(get(a, i), get(b, i)));
}

// `memory.fill` and `memory.copy` leave WASM, and on shared memory may go a byte at a time.

export function clear(base: usize, length: i32): void {
  for (let i = 0; i < length; i += 4) put(base, i, length, splat(0));
}

/** The rows may overlap only if `destination` is the earlier. */
export function copyRow(destination: usize, source: usize, length: i32): void {
  for (const end = at(source, length & ~7); source < end; source += 32, destination += 32) {
    v128.store(destination, v128.load(source));
    v128.store(destination, v128.load(source, 16), 16);
  }
  for (let i = 0; i < (length & 7); i += 4) put(destination, i, length & 7, get(source, i));
}
