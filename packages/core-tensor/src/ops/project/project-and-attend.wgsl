// Attention over one split of keys, in which a workgroup first makes its own queries: RMSNorm, its
// head's rows of the weight, and RoPE. So `q` is here their input [batch, queries, width].

// #include ../attention/split.wgsl
// #include ../rope/turn.wgsl

override width: u32;
override epsilon: f32;

// [heads * headDim, ROW_VECTORS], in the cache's format
@group(0) @binding(8) var<storage> words: array<vec4u>;
@group(0) @binding(9) var<storage> gain: array<vec4f>;
@group(0) @binding(10) var<storage> turns: array<vec2u>;

const ROW_QUADS = width / 4;
const ROW_VECTORS = ROW_QUADS / QUADS;
// The neighbouring threads that split the sum of one output.
const SHARERS = team / headDim;

var<workgroup> queries: array<array<vec4f, HEAD_QUADS>, together>;

fn queryQuad(place: Place, j: u32, quad: u32) -> vec4f {
  return queries[j][quad];
}

// This thread's share of one output, for each of the inputs that begin at `starts`.
fn shareOfOutput(head: u32, starts: vec4u, lane: u32) -> vec4f {
  let line = (head * headDim + min(lane / SHARERS, headDim - 1)) * ROW_VECTORS;
  var sums = vec4f();
  for (var front = lane % SHARERS; front < ROW_VECTORS; front += ahead * SHARERS) {
    // #unroll
    for (var step = 0u; step < ahead; step++) {
      // Past the end, the last vector stands in with no weight, so that no load waits for a branch.
      let inside = ROW_VECTORS % (ahead * SHARERS) == 0 || front + step * SHARERS < ROW_VECTORS;
      let i = select(ROW_VECTORS - 1, front + step * SHARERS, inside);
      let vector = words[line + i];
      for (var n = 0u; n < QUADS; n++) {
        let weights = select(vec4f(), quadOf(vector, n) * gain[i * QUADS + n], inside);
        // #unroll
        for (var j = 0u; j < together; j++) { sums[j] += dot(q[starts[j] + i * QUADS + n], weights); }
      }
    }
  }
  return sums;
}

fn makeQueries(place: Place, lane: u32) {
  let tokens = place.rows / p.heads;
  let starts = tokens * ROW_QUADS;
  passed[lane] = shareOfOutput(place.head, starts, lane);
  var squares = vec4f();
  for (var i = lane; i < ROW_QUADS; i += team) {
    // #unroll
    for (var j = 0u; j < together; j++) { squares[j] += dot(q[starts[j] + i], q[starts[j] + i]); }
  }
  let scales = inverseSqrt(teamSum(lane, squares) / f32(width) + epsilon);
  workgroupBarrier();

  if (lane < together * HEAD_QUADS) {
    let j = lane / HEAD_QUADS;
    let quad = lane % HEAD_QUADS;
    var sums = vec4f();
    for (var i = 0u; i < SHARERS; i++) {
      // #unroll
      for (var n = 0u; n < 4; n++) { sums[n] += passed[(4 * quad + n) * SHARERS + i][j]; }
    }
    let position = queryPositions[place.batch * p.queryPositionStride + tokens[j] % p.queries];
    let first = turned(sums.xy, turnAt(position, turns[2 * quad]));
    let second = turned(sums.zw, turnAt(position, turns[2 * quad + 1]));
    queries[j][quad] = scales[j] * vec4f(first, second);
  }
  workgroupBarrier();
}

@compute @workgroup_size(team)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let place = placeOf(grid);
  if (place.batch >= p.batch) { return; }
  makeQueries(place, lane);
  attendSplit(place, lane);
}
