// x [batch, count, k] to rotated queries in `out`, and to rotated keys and to values, which go
// straight into a cache [batch, capacity, n / 3].

// #include team-product.wgsl
// #include ../kv-cache/narrowed.wgsl
// #include ../rope/turn.wgsl

override cacheFormat: u32;

struct Params {
  m: u32,
  n: u32,
  firstRow: u32,
  epsilon: f32,
  count: u32,
  capacity: u32,
  // Of a head.
  pairs: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(5) var<storage> positions: array<i32>;
@group(0) @binding(6) var<storage> turns: array<vec2u>;
@group(0) @binding(7) var<storage, read_write> out: array<vec2f>;
@group(0) @binding(8) var<storage, read_write> keys: array<StoredPair>;
@group(0) @binding(9) var<storage, read_write> values: array<StoredPair>;
@group(0) @binding(10) var<storage, read_write> keyPositions: array<i32>;
@group(0) @binding(11) var<storage, read_write> fault: atomic<u32>;

// #if cacheFormat
alias StoredPair = u32;
fn stored(pair: vec2f) -> u32 { return narrowed(cacheFormat, pair); }
// #else
alias StoredPair = vec2f;
fn stored(pair: vec2f) -> vec2f { return pair; }
// #endif

fn finish(row: u32, first: u32, sums: vec2f) {
  if (first >= p.n) { return; }
  let rowPairs = p.n / 6;
  let part = first / 2 / rowPairs;
  let pair = first / 2 % rowPairs;
  let position = positions[row % p.count];
  if (position < 0) {
    atomicStore(&fault, FAULT_SLOT);
    return;
  }
  let slot = u32(position) % p.capacity;
  let at = (row / p.count * p.capacity + slot) * rowPairs + pair;
  if (part == 2) {
    values[at] = stored(sums);
    if (pair == 0 && row < p.count) { keyPositions[slot] = position; }
    return;
  }
  let rotated = turned(sums, turnAt(position, turns[pair % p.pairs]));
  if (part == 1) {
    keys[at] = stored(rotated);
  } else {
    out[row * rowPairs + pair] = rotated;
  }
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  multiply(grid, lane);
}
