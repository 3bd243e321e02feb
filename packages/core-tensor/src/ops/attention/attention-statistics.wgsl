// What the gradients need of each query row: out [rows] = (its log sum, dot(dy, y)).
// One thread per row.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl

struct Params {
  rows: u32,
  headDim: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> logSums: array<f32>;
@group(0) @binding(2) var<storage> y: array<Floats>;
@group(0) @binding(3) var<storage> dy: array<Floats>;
@group(0) @binding(4) var<storage, read_write> out: array<vec2f>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = threadIndex(grid, lane);
  if (row >= p.rows) { return; }
  let length = p.headDim / WIDTH;
  var total = 0.0;
  for (var i = row * length; i < (row + 1) * length; i++) { total = addDot(total, y[i], dy[i]); }
  out[row] = vec2f(logSums[row], total);
}
