// k and v [batch, count, width] into keys and values [batch, capacity, words] of the given format;
// `out` is the cache's positions. One thread per word.

// #include ../shared/grid.wgsl
// #include ../shared/halves.wgsl
// #include narrowed.wgsl

override format: u32;

struct Params {
  batch: u32,
  count: u32,
  capacity: u32,
  words: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> k: array<f32>;
@group(0) @binding(2) var<storage> v: array<f32>;
@group(0) @binding(3) var<storage> positions: array<i32>;
@group(0) @binding(4) var<storage> slots: array<i32>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> values: array<u32>;
@group(0) @binding(7) var<storage, read_write> out: array<i32>;
@group(0) @binding(8) var<storage, read_write> fault: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.batch * p.count * p.words) { return; }
  let token = i / p.words % p.count;
  if (slots[token] < 0) {
    atomicStore(&fault, FAULT_SLOT);
    return;
  }
  let slot = u32(slots[token]) % p.capacity;
  let destination = (i / (p.count * p.words) * p.capacity + slot) * p.words + i % p.words;
  if (format == F32) {
    keys[destination] = bitcast<u32>(k[i]);
    values[destination] = bitcast<u32>(v[i]);
  } else {
    keys[destination] = narrowed(format, vec2f(k[2 * i], k[2 * i + 1]));
    values[destination] = narrowed(format, vec2f(v[2 * i], v[2 * i + 1]));
  }
  if (i == token * p.words) { out[slot] = positions[token]; }
}
