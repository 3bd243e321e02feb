// out [splits, batch, m, n] = a b + bias, where each split takes a stretch of the depth k and the
// first has the bias. A negative `biasOffset` means none. One workgroup per tile.

// #include ../shared/grid.wgsl
// #include ../shared/matrix.wgsl
// #include ../shared/tile.wgsl

override transposeA: u32;
override transposeB: u32;

struct Params {
  batch: u32,
  m: u32,
  n: u32,
  k: u32,
  splits: u32,
  stretch: u32,
  bOffset: u32,
  biasOffset: i32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> a: array<Floats>;
@group(0) @binding(2) var<storage> b: array<Floats>;
@group(0) @binding(3) var<storage> bias: array<Floats>;
@group(0) @binding(4) var<storage, read_write> out: array<Floats>;

const A = 0u;
const B = 1u;
const BIAS = 2u;

fn fetch(source: u32, index: u32) -> Floats {
  if (source == A) { return a[index]; }
  if (source == B) { return b[index]; }
  return bias[index];
}

var<private> left: Matrix;
var<private> right: Matrix;

fn leftBlock(row: u32, depth: u32) -> mat4x4f {
  // #if transposeA
  return blockOfColumns(A, left, row, depth);
  // #else
  return blockOfRows(A, left, row, depth);
  // #endif
}

fn rightBlock(column: u32, depth: u32) -> mat4x4f {
  // #if transposeB
  return blockOfRows(B, right, column, depth);
  // #else
  return blockOfColumns(B, right, column, depth);
  // #endif
}

fn store(tile: Tile, row: u32, column: u32, sum: vec4f) {
  var quad = sum;
  if (p.biasOffset >= 0 && tile.front == 0) { quad += quadAt(BIAS, u32(p.biasOffset), column, p.n); }
  storeQuad((tile.plane * p.m + row) * p.n, column, p.n, quad);
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  var tile = tileOf(grid, p.m, p.n, p.k);
  if (tile.plane >= p.splits * p.batch) { return; }
  tile.front = tile.plane / p.batch * p.stretch;
  tile.back = min(p.k, tile.front + p.stretch);
  let batch = tile.plane % p.batch;
  left = Matrix(batch * p.m * p.k, p.m, p.k);
  right = Matrix(p.bOffset + batch * p.n * p.k, p.n, p.k);
  multiply(tile, lane, p.m, p.n);
}
