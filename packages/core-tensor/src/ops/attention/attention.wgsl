// Attention for many queries. A workgroup holds some queries of one head, and each keeps a running
// softmax of the keys that pass.

// #include walk.wgsl

@group(0) @binding(6) var<storage, read_write> out: array<Floats>;
@group(0) @binding(7) var<storage, read_write> logSums: array<f32>;

fn fetch(source: u32, at: vec4u) -> FourFloats {
  return fetchInput(source, at);
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let planes = p.batch * p.heads;
  if (groupIndex(grid) >= planes * ceilDiv(p.queries, HELD)) { return; }
  let batch = groupIndex(grid) % planes / p.heads;
  let head = groupIndex(grid) % p.heads;
  let queries = querySide(batch, head);
  let keys = keySide(batch, head / (p.heads / p.keyHeads));
  let seat = seatOf(grid, lane, planes, p.queries);
  let positions = heldPositions(queries, seat);
  let scale = p.scale;

  var held = hold(Q, queries, seat);
  var sums = Held();
  // The highest score so far, and the sum of the weights beside it.
  var softmax: array<vec2f, rows>;
  // #unroll
  for (var r = 0u; r < rows; r++) { softmax[r] = vec2f(LOWEST, 0); }

  let met = stretchMet(queries, keys, seat);
  for (var first = met.x; first < met.y; first += 4) {
    let four = fourFrom(keys, seat, first, met.x, vec2u(K, V));
    var weights = products(&held, K, four, seat);
    // #unroll
    for (var r = 0u; r < rows; r++) {
      let visible = meets(queries, positions[r], four.positions);
      let scores = select(vec4f(LOWEST), weights[r] * scale, visible);
      let largest = max(max(max(scores.x, scores.y), max(scores.z, scores.w)), softmax[r].x);
      let shrink = decay(softmax[r].x - largest);
      weights[r] = weightsOf(scores - largest, visible);
      softmax[r] = vec2f(largest, softmax[r].y * shrink + dot(weights[r], vec4f(1)));
      // #unroll
      for (var i = 0u; i < share; i++) { sums[r][i] *= shrink; }
    }
    addWeighted(&sums, V, four, weights);
  }

  // #unroll
  for (var r = 0u; r < rows; r++) {
    let total = softmax[r].y;
    storeRow(queries, seat, r, sums[r], select(1 / total, 0.0, total == 0));
    if (seat.part == 0 && seat.first + r < queries.count) {
      logSums[rowOf(queries, seat.first + r)] = select(softmax[r].x + log(total), 0.0, total == 0);
    }
  }
}
