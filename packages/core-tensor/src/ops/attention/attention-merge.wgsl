// Attention for a few queries, second pass: partials [rows, splits, headDim + 4] ->
// out [rows, headDim]. One thread per four outputs.

// #include ../shared/grid.wgsl
// #include ../shared/math.wgsl

// A constant, so that the loops unroll and their loads overlap.
override splits: u32;

struct Params {
  rows: u32,
  headDim: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> partials: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> logSums: array<f32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  let quads = p.headDim / 4;
  let row = i / quads;
  if (row >= p.rows) { return; }
  let first = row * splits * (quads + 1);
  var largest = LOWEST;
  for (var split = 0u; split < splits; split++) {
    largest = max(largest, partials[first + split * (quads + 1) + quads].x);
  }

  var values = vec4f();
  var total = 0.0;
  for (var split = 0u; split < splits; split++) {
    let start = first + split * (quads + 1);
    let weight = decay(partials[start + quads].x - largest);
    values += weight * partials[start + i % quads];
    total += weight * partials[start + quads].y;
  }
  out[i] = select(values / total, vec4f(), total == 0);
  if (i % quads == 0) { logSums[row] = select(largest + log(total), 0.0, total == 0); }
}
