// out = silu(gate) * up. One thread per `run` of `Floats`.

// #include ../shared/grid.wgsl
// #include silu.wgsl

override run: u32;

struct Params {
  size: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> gate: array<Floats>;
@group(0) @binding(2) var<storage> up: array<Floats>;
@group(0) @binding(3) var<storage, read_write> out: array<Floats>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let first = threadIndex(grid, lane) * run;
  let last = p.size - 1;
  if (first > last) { return; }
  // #unroll
  for (var n = 0u; n < run; n++) {
    let i = min(first + n, last);
    let x = gate[i];
    out[i] = x * sigmoids(x) * up[i];
  }
}
