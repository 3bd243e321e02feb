// x [rows, width], weight and bias [width]. One team per row.

// #include ../shared/moments.wgsl

struct Params {
  rows: u32,
  width: u32,
  epsilon: f32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<Floats>;
@group(0) @binding(2) var<storage> weight: array<Floats>;
@group(0) @binding(3) var<storage> bias: array<Floats>;
@group(0) @binding(4) var<storage, read_write> out: array<Floats>;

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = rowOf(grid, lane, p.rows, p.width);
  let centre = centreOf(row, lane);
  let scale = scaleOf(row, lane, centre);
  for (var i = row.first; i < row.end; i += team) {
    out[row.start + i] = (x[row.start + i] - centre) * scale * weight[i] + bias[i];
  }
}
