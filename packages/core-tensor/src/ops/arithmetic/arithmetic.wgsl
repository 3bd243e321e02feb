// `b` repeats with `period` along `a`. With a period of 0, `constant` stands in for it.
// One thread per `Floats`, in which both sizes count.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl

struct Params {
  size: u32,
  period: u32,
  constant: f32,
  kind: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> a: array<Floats>;
@group(0) @binding(2) var<storage> b: array<Floats>;
@group(0) @binding(3) var<storage, read_write> out: array<Floats>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.size) { return; }
  let left = a[i];
  var right = Floats(p.constant);
  if (p.period > 0) { right = b[i % p.period]; }
  switch p.kind {
    case 0: { out[i] = left + right; }
    case 1: { out[i] = left - right; }
    case 2: { out[i] = left * right; }
    default: { out[i] = left / right; }
  }
}
