// One thread per `Floats`.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl
// #include functions.wgsl

struct Params {
  size: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<Floats>;
@group(0) @binding(2) var<storage, read_write> out: array<Floats>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.size) { return; }
  let quad = vec4f(x[i]);
  out[i] = floatsOf(vec4f(value(quad.x), value(quad.y), value(quad.z), value(quad.w)));
}
