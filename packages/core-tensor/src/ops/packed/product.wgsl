// What both products take: x [m, blocks * 32] times the transpose of n packed rows from `firstRow`,
// into out [m, pitch] from column `firstOutput`.

// #include expand.wgsl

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

// The first vector of an output's weights. Past the last output, that one stands in.
fn weightsOf(output: u32) -> u32 {
  return (p.firstRow + min(output, p.n - 1)) * p.blocks * VECTORS;
}

fn store(row: u32, output: u32, value: f32) {
  if (row < p.m && output < p.n) { out[row * p.pitch + p.firstOutput + output] = value; }
}
