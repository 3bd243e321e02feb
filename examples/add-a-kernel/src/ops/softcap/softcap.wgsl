// out = cap * tanh(x / cap). One thread per element.

// #include ../shared/grid.wgsl
// #include ../shared/math.wgsl

struct Params {
  size: u32,
  cap: f32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.size) { return; }
  // WGSL's own tanh may overflow to NaN on large values.
  out[i] = p.cap * (2 * sigmoid(2 * x[i] / p.cap) - 1);
}
