// x [outer, length, inner] -> out [outer, parts, inner], from `outOffset` on. `slices` threads add
// up each `Floats` of it, taking turns along `length` so that neighbours read neighbours. `Floats`
// lie along `inner` or, if `lengthwise`, along `length`, and that size counts them.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl

override group: u32;
override slices: u32;
override lengthwise: u32;

const OUTPUTS = group / slices;

struct Params {
  outer: u32,
  length: u32,
  inner: u32,
  parts: u32,
  scale: f32,
  square: u32,
  outOffset: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<Floats>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

var<workgroup> totals: array<Floats, group>;

@compute @workgroup_size(group)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let inner = p.inner;
  let squares = p.square != 0;
  let i = groupIndex(grid) * OUTPUTS + lane % OUTPUTS;
  let inside = i < p.outer * p.parts * inner;
  let start = i / (p.parts * inner) * p.length * inner + i % inner;
  let end = select(0, p.length, inside);
  let step = p.parts * slices;
  var total = Floats();
  for (var j = i / inner % p.parts * slices + lane / OUTPUTS; j < end; j += step) {
    let term = x[start + j * inner];
    total += select(term, term * term, squares);
  }

  for (var apart = group / 2; apart >= OUTPUTS; apart /= 2) {
    if (lane >= apart && lane < 2 * apart) { totals[lane] = total; }
    workgroupBarrier();
    if (lane < apart) { total += totals[lane + apart]; }
  }
  if (lane >= OUTPUTS || !inside) { return; }
  if (lengthwise == 1) {
    out[p.outOffset + i] = sumOf(total) * p.scale;
  } else {
    let quad = vec4f(total) * p.scale;
    for (var n = 0u; n < WIDTH; n++) { out[p.outOffset + i * WIDTH + n] = quad[n]; }
  }
}
