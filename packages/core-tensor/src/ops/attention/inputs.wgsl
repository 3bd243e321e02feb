// What the attention shaders read: q [batch, queries, heads, headDim], and k and v
// [batch, keys, keyHeads, headDim] as floats of the given format.

// #include ../shared/grid.wgsl
// #include ../shared/halves.wgsl
// #include ../shared/math.wgsl
// #include ../shared/reduce.wgsl

override headDim: u32;
override format: u32;

struct Params {
  batch: u32,
  queries: u32,
  keys: u32,
  heads: u32,
  keyHeads: u32,
  scale: f32,
  queryPositionStride: u32,
  keyPositionStride: u32,
  window: i32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> q: array<f32>;
@group(0) @binding(2) var<storage> k: array<u32>;
@group(0) @binding(3) var<storage> v: array<u32>;
@group(0) @binding(4) var<storage> queryPositions: array<i32>;
@group(0) @binding(5) var<storage> keyPositions: array<i32>;

fn keyAt(index: u32) -> f32 {
  if (format == F32) { return bitcast<f32>(k[index]); }
  return halfOf(format, k[index / 2], index);
}

fn valueAt(index: u32) -> f32 {
  if (format == F32) { return bitcast<f32>(v[index]); }
  return halfOf(format, v[index / 2], index);
}

// A window of 0 means no mask.
fn sees(batch: u32, query: u32, key: u32) -> bool {
  if (query >= p.queries || key >= p.keys) { return false; }
  if (p.window == 0) { return true; }
  let now = queryPositions[batch * p.queryPositionStride + query];
  let then = keyPositions[batch * p.keyPositionStride + key];
  return then >= 0 && then <= now && now - then < p.window;
}

fn queryRow(batch: u32, query: u32, head: u32) -> u32 {
  return (batch * p.queries + query) * p.heads + head;
}

// The row of the key that serves a query head.
fn keyRow(batch: u32, key: u32, head: u32) -> u32 {
  return (batch * p.keys + key) * p.keyHeads + head / (p.heads / p.keyHeads);
}
