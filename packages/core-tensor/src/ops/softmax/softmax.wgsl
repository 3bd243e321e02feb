// x [rows, width]. One team per row.

// #include ../shared/math.wgsl
// #include ../shared/rows.wgsl

struct Params {
  rows: u32,
  width: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = rowOf(grid, lane, p.rows, p.width);
  let first = row.start + row.first;
  let end = row.start + row.end;
  var largest = LOWEST;
  for (var i = first; i < end; i += team) { largest = max(largest, x[i]); }
  largest = teamMax(lane, vec4f(largest)).x;
  var total = 0.0;
  for (var i = first; i < end; i += team) { total += decay(x[i] - largest); }
  total = teamSum(lane, vec4f(total)).x;
  for (var i = first; i < end; i += team) { out[i] = decay(x[i] - largest) / total; }
}
