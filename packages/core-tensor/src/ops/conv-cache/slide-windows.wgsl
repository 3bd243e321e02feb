// past [batch, overlap] and x [batch, count * hop] -> out [batch, count, overlap + hop].
// One thread per output.

// #include ../shared/grid.wgsl

struct Params {
  batch: u32,
  count: u32,
  overlap: u32,
  hop: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> past: array<f32>;
@group(0) @binding(2) var<storage> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  let width = p.overlap + p.hop;
  if (i >= p.batch * p.count * width) { return; }
  let batch = i / (p.count * width);
  // Counted from the start of `past`, which x follows.
  let at = i / width % p.count * p.hop + i % width;
  if (at < p.overlap) {
    out[i] = past[batch * p.overlap + at];
  } else {
    out[i] = x[batch * p.count * p.hop + at - p.overlap];
  }
}
