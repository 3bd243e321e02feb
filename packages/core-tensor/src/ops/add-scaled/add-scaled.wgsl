// out [rows, width] = x + y * scale, where each row of `scale` serves `rowsPerScale` rows.
// One thread per `Floats`, in which the width counts.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl

struct Params {
  rows: u32,
  rowsPerScale: u32,
  width: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<Floats>;
@group(0) @binding(2) var<storage> y: array<Floats>;
@group(0) @binding(3) var<storage> scale: array<Floats>;
@group(0) @binding(4) var<storage, read_write> out: array<Floats>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  let width = p.width;
  if (i >= p.rows * width) { return; }
  out[i] = x[i] + y[i] * scale[i / (p.rowsPerScale * width) * width + i % width];
}
