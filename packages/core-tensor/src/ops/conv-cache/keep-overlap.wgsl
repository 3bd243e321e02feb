// The end of the last of windows [batch, count, overlap + hop] -> past [batch, overlap].
// One thread per output.

// #include ../shared/grid.wgsl

struct Params {
  batch: u32,
  count: u32,
  overlap: u32,
  hop: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> windows: array<f32>;
@group(0) @binding(2) var<storage, read_write> past: array<f32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.batch * p.overlap) { return; }
  let end = (i / p.overlap + 1) * p.count * (p.overlap + p.hop);
  past[i] = windows[end - p.overlap + i % p.overlap];
}
