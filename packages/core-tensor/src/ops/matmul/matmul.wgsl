// out [splits, batch, m, n] = a b + bias, where each split takes a stretch of the depth k and the
// first has the bias. A negative `biasOffset` means none. One workgroup per tile.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl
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

// An operand as it is stored. Its sizes are copied, since a software adapter would load each
// uniform at every use.
struct Matrix {
  offset: u32,
  height: u32,
  width: u32,
}

var<private> left: Matrix;
var<private> right: Matrix;

fn fetch(isLeft: bool, at: vec4u) -> array<Floats, 4> {
  var four: array<Floats, 4>;
  if (isLeft) {
    four = array(a[at.x], a[at.y], a[at.z], a[at.w]);
  } else {
    four = array(b[at.x], b[at.y], b[at.z], b[at.w]);
  }
  return four;
}

// [row][column] as stored.
fn blockOf(isLeft: bool, matrix: Matrix, row: u32, column: u32) -> mat4x4f {
  let starts = matrix.offset + fourFrom(row, matrix.height) * matrix.width;
  // #if quads
  let four = fetch(isLeft, (starts + min(column, matrix.width - 4)) >> vec4u(2));
  return mat4x4f(four[0], four[1], four[2], four[3]);
  // #else
  var block: mat4x4f;
  // #unroll
  for (var i = 0u; i < 4; i++) {
    let four = fetch(isLeft, starts[i] + fourFrom(column, matrix.width));
    block[i] = vec4f(four[0], four[1], four[2], four[3]);
  }
  return block;
  // #endif
}

fn leftBlock(row: u32, depth: u32) -> mat4x4f {
  // #if transposeA
  return blockOf(true, left, depth, row);
  // #else
  return transpose(blockOf(true, left, row, depth));
  // #endif
}

fn rightBlock(column: u32, depth: u32) -> mat4x4f {
  // #if transposeB
  return transpose(blockOf(false, right, column, depth));
  // #else
  return blockOf(false, right, depth, column);
  // #endif
}

fn store(tile: Tile, row: u32, column: u32, block: mat4x4f) {
  let biased = p.biasOffset >= 0 && tile.front == 0;
  let start = (tile.plane * p.m + row) * p.n + column;
  // #if quads
  if (column >= p.n) { return; }
  var offset = vec4f();
  if (biased) { offset = bias[(u32(p.biasOffset) + column) >> 2]; }
  // #unroll
  for (var i = 0u; i < 4; i++) {
    if (row + i < p.m) { out[(start + i * p.n) >> 2] = block[i] + offset; }
  }
  // #else
  for (var j = 0u; j < 4 && column + j < p.n; j++) {
    var offset = 0.0;
    if (biased) { offset = bias[u32(p.biasOffset) + column + j]; }
    for (var i = 0u; i < 4 && row + i < p.m; i++) {
      out[start + i * p.n + j] = block[i][j] + offset;
    }
  }
  // #endif
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  var tile = tileOf(grid, p.m, p.n, p.k);
  if (tile.plane >= p.splits * p.batch) { return; }
  tile.front = tile.plane / p.batch * p.stretch;
  tile.back = min(p.k, tile.front + p.stretch);
  let starts = tile.plane % p.batch * vec2u(p.m, p.n) * p.k + vec2u(0, p.bOffset);
  left = Matrix(starts.x, p.m, p.k);
  right = Matrix(starts.y, p.k, p.n);
  if (transposeA == 1) { left = Matrix(starts.x, p.k, p.m); }
  if (transposeB == 1) { right = Matrix(starts.y, p.n, p.k); }
  multiply(tile, lane);
}
