// logits [rows, width] -> each row's loss, and the logarithm of its softmax's denominator.
// One team per row. Negative targets and bands read as huge ones.

// #include ../shared/math.wgsl
// #include ../shared/rows.wgsl
// #include ../shared/faults.wgsl

struct Params {
  rows: u32,
  width: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> logits: array<f32>;
@group(0) @binding(2) var<storage> targets: array<u32>;
@group(0) @binding(3) var<storage> bands: array<vec2u>;
@group(0) @binding(4) var<storage> weights: array<f32>;
@group(0) @binding(5) var<storage, read_write> out: array<f32>;
@group(0) @binding(6) var<storage, read_write> logSums: array<f32>;
@group(0) @binding(7) var<storage, read_write> fault: atomic<u32>;

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = rowOf(grid, lane, p.rows, p.width);
  // A row that does not count has an empty band.
  var band = vec2u();
  if (row.index < p.rows && weights[row.index] != 0) {
    band = bands[row.index];
    if (targets[row.index] < band.x || band.y <= targets[row.index] || band.y > p.width) {
      atomicStore(&fault, FAULT_TARGET);
      band = vec2u();
    }
  }

  var largest = LOWEST;
  for (var i = band.x + row.first; i < band.y; i += team) {
    largest = max(largest, logits[row.start + i]);
  }
  largest = teamMax(lane, vec4f(largest)).x;
  var total = 0.0;
  for (var i = band.x + row.first; i < band.y; i += team) {
    total += decay(logits[row.start + i] - largest);
  }
  total = teamSum(lane, vec4f(total)).x;

  if (row.index >= p.rows || row.first != 0) { return; }
  out[row.index] = 0;
  if (band.y == 0) { return; }
  logSums[row.index] = largest + log(total);
  out[row.index] = largest - logits[row.start + targets[row.index]] + log(total);
}
