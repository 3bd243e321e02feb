// Attention for a few queries, second pass: partials [rows, splits, headDim + 4] ->
// out [rows, headDim]. One thread per four outputs.

// #include ../shared/grid.wgsl
// #include ../shared/math.wgsl

// How many splits a thread loads at once.
override ahead: u32;

struct Params {
  rows: u32,
  splits: u32,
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
  var largest = LOWEST;
  var values = vec4f();
  var total = 0.0;
  for (var front = 0u; front < p.splits; front += ahead) {
    // #unroll
    for (var step = 0u; step < ahead; step++) {
      // Past the last split, it stands in with no weight, so that no load waits for a branch.
      let start = (row * p.splits + min(front + step, p.splits - 1)) * (quads + 1);
      let split = partials[start + quads];
      let highest = max(largest, split.x);
      let kept = select(decay(largest - highest), 0.0, total == 0);
      let weight = select(decay(split.x - highest), 0.0, front + step >= p.splits || split.y == 0);
      values = kept * values + weight * partials[start + i % quads];
      total = kept * total + weight * split.y;
      largest = highest;
    }
  }
  out[i] = select(values / total, vec4f(), total == 0);
  if (i % quads == 0) { logSums[row] = select(largest + log(total), 0.0, total == 0); }
}
