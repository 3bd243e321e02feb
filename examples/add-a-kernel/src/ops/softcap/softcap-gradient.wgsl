// out = dy * (1 - (y / cap)²). One thread per element.

// #include ../shared/grid.wgsl

struct Params {
  size: u32,
  cap: f32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> y: array<f32>;
@group(0) @binding(2) var<storage> dy: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.size) { return; }
  let share = y[i] / p.cap;
  out[i] = dy[i] * (1 - share * share);
}
