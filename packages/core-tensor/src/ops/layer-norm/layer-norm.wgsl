// x [rows, width], weight and bias [width]. One workgroup per row.

// #include ../shared/grid.wgsl
// #include ../shared/reduce.wgsl

struct Params {
  rows: u32,
  width: u32,
  epsilon: f32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage> weight: array<f32>;
@group(0) @binding(3) var<storage> bias: array<f32>;
@group(0) @binding(4) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = groupIndex(grid);
  if (row >= p.rows) { return; }
  let start = row * p.width;
  var total = 0.0;
  for (var i = lane; i < p.width; i += THREADS) { total += x[start + i]; }
  let mean = groupSum(lane, total) / f32(p.width);

  var squares = 0.0;
  for (var i = lane; i < p.width; i += THREADS) {
    let centred = x[start + i] - mean;
    squares += centred * centred;
  }
  let scale = inverseSqrt(groupSum(lane, squares) / f32(p.width) + p.epsilon);

  for (var i = lane; i < p.width; i += THREADS) {
    out[start + i] = (x[start + i] - mean) * scale * weight[i] + bias[i];
  }
}
