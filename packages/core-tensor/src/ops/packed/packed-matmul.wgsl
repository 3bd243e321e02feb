// The product for many rows: x [m, blocks * 32] times the transpose of n packed rows from
// `firstRow`, into out [m, pitch] from column `firstOutput`. One workgroup per tile.

// #include expand.wgsl
// #include ../shared/tile.wgsl

struct Params {
  m: u32,
  n: u32,
  blocks: u32,
  firstRow: u32,
  pitch: u32,
  firstOutput: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(3) var<storage> x: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> out: array<f32>;

fn leftBlock(row: u32, depth: u32) -> mat4x4f {
  let at = fourFrom(row, p.m) * p.blocks * (BLOCK / 4) + (depth >> 2);
  return transpose(mat4x4f(x[at.x], x[at.y], x[at.z], x[at.w]));
}

fn rightBlock(output: u32, depth: u32) -> mat4x4f {
  let quad = depth >> 2;
  let at = (p.firstRow + fourFrom(output, p.n)) * p.blocks * VECTORS + quad / QUADS;
  var block: mat4x4f;
  // #unroll
  for (var i = 0u; i < 4; i++) { block[i] = quadOf(vectorAt(at[i]), quad % QUADS); }
  return transpose(block);
}

fn store(tile: Tile, row: u32, output: u32, block: mat4x4f) {
  let start = row * p.pitch + p.firstOutput + output;
  for (var i = 0u; i < 4 && row + i < p.m; i++) {
    for (var j = 0u; j < 4 && output + j < p.n; j++) { out[start + i * p.pitch + j] = block[i][j]; }
  }
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let tile = tileOf(grid, p.m, p.n, p.blocks * BLOCK);
  if (tile.plane == 0) { multiply(tile, lane); }
}
