// The gradient of q, k or v: whichever `input` names. A workgroup holds some rows of it, and those
// of the other side pass by, so no two write to one place. The weights are computed again, from
// `statistics`: each query row's log sum and dot(dy, y).

// #include walk.wgsl

override input: u32;

@group(0) @binding(6) var<storage> dy: array<Floats>;
@group(0) @binding(7) var<storage> statistics: array<vec2f>;
@group(0) @binding(8) var<storage, read_write> out: array<Floats>;

const DY = 3u;
const OF_QUERIES = input == Q;
// The factors of the scores, and those of the weights' gradients: what is held, and what passes.
const SCORES = select(vec2u(K, Q), vec2u(Q, K), OF_QUERIES);
const SLOPES = select(vec2u(V, DY), vec2u(DY, V), OF_QUERIES);

fn fetch(source: u32, at: vec4u) -> FourFloats {
  if (source == DY) { return array(dy[at.x], dy[at.y], dy[at.z], dy[at.w]); }
  return fetchInput(source, at);
}

// Four queries' log sums, and their dot(dy, y).
fn statisticsOf(queries: Side, indices: vec4u) -> mat2x4f {
  var each: mat4x2f;
  // #unroll
  for (var j = 0u; j < 4; j++) { each[j] = statistics[rowOf(queries, indices[j])]; }
  return transpose(each);
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let heads = select(p.keyHeads, p.heads, OF_QUERIES);
  let count = select(p.keys, p.queries, OF_QUERIES);
  let planes = p.batch * heads;
  if (groupIndex(grid) >= planes * ceilDiv(count, HELD)) { return; }
  let batch = groupIndex(grid) % planes / heads;
  let head = groupIndex(grid) % heads;
  // A head of keys serves several of queries.
  let served = p.heads / p.keyHeads;
  var own = keySide(batch, head);
  var other = querySide(batch, head * served);
  if (OF_QUERIES) {
    own = querySide(batch, head);
    other = keySide(batch, head / served);
  }
  let seat = seatOf(grid, lane, planes, count);
  let positions = heldPositions(own, seat);
  let scale = p.scale;

  var ofScores = hold(SCORES.x, own, seat);
  var ofSlopes: Held;
  if (input != V) { ofSlopes = hold(SLOPES.x, own, seat); }
  var heldStatistics: array<mat2x4f, rows>;
  // #unroll
  for (var r = 0u; r < rows; r++) {
    if (OF_QUERIES) { heldStatistics[r] = statisticsOf(own, vec4u(seat.first + r)); }
  }
  var sums = Held();

  let met = stretchMet(own, other, seat);
  for (var turn = 0u; turn < select(served, 1, OF_QUERIES); turn++) {
    for (var first = met.x; first < met.y; first += 4) {
      let four = fourFrom(other, seat, first, met.x, vec2u(SCORES.y, SLOPES.y));
      var weights = products(&ofScores, SCORES.y, four, seat);
      var slopes: Pairs;
      if (input != V) { slopes = products(&ofSlopes, SLOPES.y, four, seat); }
      var known: mat2x4f;
      if (!OF_QUERIES) { known = statisticsOf(other, first + vec4u(0, 1, 2, 3)); }
      // #unroll
      for (var r = 0u; r < rows; r++) {
        if (OF_QUERIES) { known = heldStatistics[r]; }
        let visible = meets(own, positions[r], four.positions);
        weights[r] = weightsOf(weights[r] * scale - known[0], visible);
        if (input != V) { weights[r] *= slopes[r] - known[1]; }
      }
      addWeighted(&sums, select(SCORES.y, DY, input == V), four, weights);
    }
    other.firstRow++;
  }
  // #unroll
  for (var r = 0u; r < rows; r++) { storeRow(own, seat, r, sums[r], select(scale, 1, input == V)); }
}
