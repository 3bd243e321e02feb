// `linear` for a few rows, with what a decoding step does before and after: RMSNorm; SwiGLU, or a
// bias or residual and RoPE.

// #include team-product.wgsl
// #include ../rope/turn.wgsl

struct Params {
  m: u32,
  n: u32,
  firstRow: u32,
  epsilon: f32,
  // Output j of row i has `addend[addendOffset + i * addendPitch + j]` added, if the offset is not negative.
  addendOffset: i32,
  addendPitch: u32,
  // The first `rotated` outputs are heads of `pairs` pairs. The positions repeat with `period`.
  rotated: u32,
  pairs: u32,
  period: u32,
  // `out` is parts [m, pitch] that lie `partStride` apart. Each takes `partWidth` outputs, from its column `firstOutput`.
  partWidth: u32,
  partStride: u32,
  pitch: u32,
  firstOutput: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(5) var<storage> addend: array<f32>;
@group(0) @binding(6) var<storage> positions: array<i32>;
@group(0) @binding(7) var<storage> turns: array<vec2u>;
@group(0) @binding(8) var<storage, read_write> out: array<f32>;

// Adds to, rotates and stores the pair of outputs that starts at `first`.
fn finish(row: u32, first: u32, sums: vec2f) {
  if (first >= p.n) { return; }
  let both = first + 1 < p.n;
  var pair = sums;
  if (p.addendOffset >= 0) {
    let at = u32(p.addendOffset) + row * p.addendPitch + first;
    pair += vec2f(addend[at], addend[at + u32(both)]);
  }
  if (first < p.rotated) {
    pair = turned(pair, turnAt(positions[row % p.period], turns[first / 2 % p.pairs]));
  }
  let at = first / p.partWidth * p.partStride + row * p.pitch + p.firstOutput + first % p.partWidth;
  out[at] = pair.x;
  if (both) { out[at + 1] = pair.y; }
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  multiply(grid, lane);
}
