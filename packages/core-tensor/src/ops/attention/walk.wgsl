// How attention for many queries goes, forwards and backwards. Each thread holds `rows` rows of one
// side in registers, or its share of them, while those of the other side pass by, four at a time.
// The including shader defines `out` and `fn fetch(source: u32, at: vec4u) -> FourFloats`.

// #include inputs.wgsl
// #include ../shared/quartet.wgsl

override group: u32;
override rows: u32;
// A thread's `Floats` of one row: headDim / WIDTH / lanes.
override share: u32;
// The passing rows that go through workgroup memory at a time; or 0, to load them directly.
override staged: u32;

const GROUP = group;
const ROW = share * lanes;
// The rows that a workgroup holds.
const HELD = GROUP / lanes * rows;

alias Held = array<array<Floats, share>, rows>;
// For each row held, a number for each of the four that pass.
alias Pairs = array<vec4f, rows>;

// A thread's first row, and its place among those that share it.
struct Seat {
  lane: u32,
  first: u32,
  part: u32,
}

// Of the workgroups, those of late rows come first: under a causal mask they have the most to do.
fn seatOf(grid: Grid, lane: u32, planes: u32, count: u32) -> Seat {
  let tile = ceilDiv(count, HELD) - 1 - groupIndex(grid) / planes;
  return Seat(lane, tile * HELD + lane / lanes * rows, lane % lanes);
}

fn hold(source: u32, side: Side, seat: Seat) -> Held {
  var held: Held;
  // #unroll
  for (var r = 0u; r < rows; r++) {
    let start = rowOf(side, seat.first + r) * ROW + seat.part;
    // #unroll
    for (var i = 0u; i < share; i++) { held[r][i] = fetch(source, vec4u(start + i * lanes))[0]; }
  }
  return held;
}

fn storeRow(side: Side, seat: Seat, r: u32, values: array<Floats, share>, factor: f32) {
  if (seat.first + r >= side.count) { return; }
  let start = rowOf(side, seat.first + r) * ROW + seat.part;
  // #unroll
  for (var i = 0u; i < share; i++) { out[start + i * lanes] = values[i] * factor; }
}

fn heldPositions(side: Side, seat: Seat) -> array<i32, rows> {
  var positions: array<i32, rows>;
  // #unroll
  for (var r = 0u; r < rows; r++) { positions[r] = positionOf(side, seat.first + r); }
  return positions;
}

// The lowest and highest position held, then the first and last index met. A lowest is kept as its
// complement, so that all four grow from 0.
var<workgroup> extremes: array<atomic<u32>, 4>;
var<workgroup> stretch: vec2u;

fn widenTo(pair: u32, low: u32, high: u32) {
  atomicMax(&extremes[pair], ~low);
  atomicMax(&extremes[pair + 1], high);
}

fn extremesOf(pair: u32) -> vec2u {
  workgroupBarrier();
  return vec2u(~atomicLoad(&extremes[pair]), atomicLoad(&extremes[pair + 1]));
}

// The indices [start, end) of the other side outside which no row of this workgroup meets any.
fn stretchMet(own: Side, other: Side, seat: Seat) -> vec2u {
  if (p.window == 0) { return vec2u(0, other.count); }
  for (var r = 0u; r < rows; r++) {
    let position = positionOf(own, seat.first + r);
    if (position >= 0) { widenTo(0, u32(position), u32(position)); }
  }
  let held = vec2i(extremesOf(0));
  var met = vec2u(other.count, 0);
  for (var i = seat.lane; i < other.count; i += GROUP) {
    let position = positionOf(other, i);
    let nearest = min(max(position, held.x), held.y);
    if (meets(own, nearest, vec4i(position)).x) { met = vec2u(min(met.x, i), i + 1); }
  }
  widenTo(2, met.x, met.y);
  let all = extremesOf(2);
  if (seat.lane == 0) { stretch = all; }
  return workgroupUniformLoad(&stretch);
}

// The four rows that pass: where this thread's share of each starts, and their positions.
struct Four {
  starts: vec4u,
  positions: vec4i,
}

// #if staged
const FOURS = staged / 4;
const PLACES = FOURS * lanes;
const STAGED_FLOATS = staged * ROW;
// [Q or K, and V or DY][row among its four][`Floats` of a share][four, and part of the row]. WebGPU
// clamps every index that is not a constant, and in this order a step has only one.
var<workgroup> stage: array<array<array<array<Floats, PLACES>, share>, 4>, 2>;
var<workgroup> stagedPositions: array<array<i32, 4>, FOURS>;

fn fillStage(side: Side, lane: u32, first: u32, sources: vec2u) {
  let position = positionOf(side, first + lane % staged);
  workgroupBarrier();
  for (var front = 0u; front < STAGED_FLOATS; front += GROUP) {
    if (STAGED_FLOATS % GROUP == 0 || front + lane < STAGED_FLOATS) {
      let j = (front + lane) / (PLACES * share);
      let i = (front + lane) / PLACES % share;
      let place = (front + lane) % PLACES;
      let at = vec4u(rowOf(side, first + place / lanes * 4 + j) * ROW + i * lanes + place % lanes);
      stage[0][j][i][place] = fetch(sources.x, at)[0];
      stage[1][j][i][place] = fetch(sources.y, at)[0];
    }
  }
  if (lane < staged) { stagedPositions[lane / 4][lane % 4] = position; }
  workgroupBarrier();
}
// #endif

// The rows of both sources from `first`, in a walk that began at `start`. All threads must call.
fn fourFrom(side: Side, seat: Seat, first: u32, start: u32, sources: vec2u) -> Four {
  // #if staged
  let four = (first - start) / 4 % FOURS;
  if (four == 0) { fillStage(side, seat.lane, first, sources); }
  let each = stagedPositions[four];
  return Four(vec4u(four * lanes + seat.part), vec4i(each[0], each[1], each[2], each[3]));
  // #else
  var four: Four;
  // #unroll
  for (var j = 0u; j < 4; j++) {
    four.starts[j] = rowOf(side, first + j) * ROW + seat.part;
    four.positions[j] = positionOf(side, first + j);
  }
  return four;
  // #endif
}

// The `i`th of this thread's share of each.
fn passing(source: u32, four: Four, i: u32) -> FourFloats {
  // #if staged
  let n = source / 2;
  let at = four.starts;
  return array(stage[n][0][i][at.x], stage[n][1][i][at.y], stage[n][2][i][at.z], stage[n][3][i][at.w]);
  // #else
  return fetch(source, four.starts + i * lanes);
  // #endif
}

// The dot products of the rows held with those that pass. All threads must call.
fn products(held: ptr<function, Held>, source: u32, four: Four, seat: Seat) -> Pairs {
  var sums = Pairs();
  // #unroll
  for (var i = 0u; i < share; i++) {
    let others = passing(source, four, i);
    // #unroll
    for (var r = 0u; r < rows; r++) {
      // #unroll
      for (var j = 0u; j < 4; j++) { sums[r][j] = addDot(sums[r][j], (*held)[r][i], others[j]); }
    }
  }
  // #unroll
  for (var r = 0u; r < rows; r++) { sums[r] = quartetSum(seat.lane, sums[r]); }
  return sums;
}

// Adds the rows that pass to each row held, by these weights.
fn addWeighted(held: ptr<function, Held>, source: u32, four: Four, weights: Pairs) {
  // #unroll
  for (var i = 0u; i < share; i++) {
    let others = passing(source, four, i);
    // #unroll
    for (var r = 0u; r < rows; r++) {
      let w = weights[r];
      let sum = (*held)[r][i];
      (*held)[r][i] = sum + w.x * others[0] + w.y * others[1] + w.z * others[2] + w.w * others[3];
    }
  }
}

// exp(x) where it is visible, for x <= 0 however low, and otherwise 0.
fn weightsOf(x: vec4f, visible: vec4<bool>) -> vec4f {
  return select(vec4f(), exp(x), visible & !(x < vec4f(-87)));
}
