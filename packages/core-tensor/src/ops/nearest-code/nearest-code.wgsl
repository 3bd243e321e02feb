// x [rows, width], codebook [stages, codes, width] -> out [rows, stages]. Each stage codes what
// those before it left over, which is kept in `rest`. One workgroup per row; its threads split the
// codes between them, four at a time. The width counts `Floats`.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl
// #include ../shared/math.wgsl
// #include ../shared/quartet.wgsl

override group: u32;

const GROUP = group;

struct Params {
  rows: u32,
  stages: u32,
  codes: u32,
  width: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<Floats>;
@group(0) @binding(2) var<storage> codebook: array<Floats>;
@group(0) @binding(3) var<storage, read_write> rest: array<Floats>;
@group(0) @binding(4) var<storage, read_write> out: array<u32>;

// Distances are never negative, so their bits are in their order.
var<workgroup> least: atomic<u32>;
var<workgroup> firstNearest: atomic<u32>;

fn addSquare(sum: f32, difference: Floats) -> f32 {
  return addDot(sum, difference, difference);
}

// The code of a stage that is nearest to the row at `start` of `rest`; the first of equals.
fn nearest(lane: u32, start: u32, stage: u32) -> u32 {
  let width = p.width;
  if (lane == 0) {
    atomicStore(&least, 0xffffffffu);
    atomicStore(&firstNearest, 0xffffffffu);
  }
  var best = 0u;
  var distance = -LOWEST;
  for (var first = 0u; first < p.codes; first += GROUP / lanes * 4) {
    // Past the last code, that one stands in.
    let codes = min(first + lane / lanes * 4 + vec4u(0, 1, 2, 3), vec4u(p.codes - 1));
    let starts = (stage * p.codes + codes) * width;
    var squares = vec4f();
    for (var i = lane % lanes; i < width; i += lanes) {
      let value = rest[start + i];
      // #unroll
      for (var n = 0u; n < 4; n++) {
        squares[n] = addSquare(squares[n], value - codebook[starts[n] + i]);
      }
    }
    squares = quartetSum(lane, squares);
    // #unroll
    for (var n = 0u; n < 4; n++) {
      if (squares[n] < distance) {
        distance = squares[n];
        best = codes[n];
      }
    }
  }
  workgroupBarrier();
  atomicMin(&least, bitcast<u32>(distance));
  workgroupBarrier();
  if (bitcast<u32>(distance) == atomicLoad(&least)) { atomicMin(&firstNearest, best); }
  workgroupBarrier();
  return atomicLoad(&firstNearest);
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = groupIndex(grid);
  if (row >= p.rows) { return; }
  let start = row * p.width;
  for (var i = lane; i < p.width; i += GROUP) { rest[start + i] = x[start + i]; }
  for (var stage = 0u; stage < p.stages; stage++) {
    storageBarrier();
    workgroupBarrier();
    let code = nearest(lane, start, stage);
    if (lane == 0) { out[row * p.stages + stage] = code; }
    storageBarrier();
    for (var i = lane; i < p.width; i += GROUP) {
      rest[start + i] -= codebook[(stage * p.codes + code) * p.width + i];
    }
  }
}
