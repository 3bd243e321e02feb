// What the first pass of attention for a few queries reads and writes. The keys are split among
// workers, and the grid is the same however full a cache is. Each split of each query row leaves
// its weighted values, then a vector of its largest score and the sum of its weights. A lone split
// leaves the result.

// #include ../shared/grid.wgsl
// #include ../shared/halves.wgsl
// #include ../shared/math.wgsl

override headDim: u32;
override format: u32;

// Quads (four neighbouring values) in a head and in a 16-byte vector, and vectors in a head.
const HEAD_QUADS = headDim / 4;
const QUADS = select(2u, 1, format == F32);
const VECTORS = HEAD_QUADS / QUADS;

struct Params {
  batch: u32,
  queries: u32,
  keys: u32,
  heads: u32,
  keyHeads: u32,
  splits: u32,
  scale: f32,
  queryPositionStride: u32,
  keyPositionStride: u32,
  window: i32,
}

@group(0) @binding(0) var<uniform> p: Params;
// [batch, queries, heads, HEAD_QUADS], and [batch, keys, keyHeads, VECTORS]
@group(0) @binding(1) var<storage> q: array<vec4f>;
@group(0) @binding(2) var<storage> k: array<vec4u>;
@group(0) @binding(3) var<storage> v: array<vec4u>;
@group(0) @binding(4) var<storage> queryPositions: array<i32>;
@group(0) @binding(5) var<storage> keyPositions: array<i32>;
// [rows, splits, HEAD_QUADS + 1], or [rows, HEAD_QUADS]
@group(0) @binding(6) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> logSums: array<f32>;

fn quadOf(vector: vec4u, n: u32) -> vec4f {
  if (format == F32) { return bitcast<vec4f>(vector); }
  let pair = select(vector.xy, vector.zw, n == 1);
  return vec4f(widen(format, pair.x), widen(format, pair.y));
}

// A window of 0 means no mask.
fn sees(batch: u32, query: u32, key: u32) -> bool {
  if (query >= p.queries || key >= p.keys) { return false; }
  if (p.window == 0) { return true; }
  let now = queryPositions[batch * p.queryPositionStride + query];
  let then = keyPositions[batch * p.keyPositionStride + key];
  return then >= 0 && then <= now && now - then < p.window;
}

// The first vector of the key that serves a query head.
fn keyStart(batch: u32, key: u32, head: u32) -> u32 {
  return ((batch * p.keys + key) * p.keyHeads + head / (p.heads / p.keyHeads)) * VECTORS;
}

fn store(row: u32, split: u32, quad: u32, values: vec4f, largest: f32, total: f32) {
  if (p.splits == 1) {
    out[row * HEAD_QUADS + quad] = select(values / total, vec4f(), total == 0);
    if (quad == 0) { logSums[row] = select(largest + log(total), 0.0, total == 0); }
    return;
  }
  let start = (row * p.splits + split) * (HEAD_QUADS + 1);
  out[start + quad] = values;
  if (quad == 0) { out[start + HEAD_QUADS] = vec4f(largest, total, 0, 0); }
}
