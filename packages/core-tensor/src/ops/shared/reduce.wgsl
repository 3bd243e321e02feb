// Reductions over a workgroup, in a fixed order. All 64 threads must call, and all get the result.
// Unlike those of `team.wgsl`, a sum or maximum is uniform to the compiler, so it may end a loop that has barriers.

var<workgroup> laneValues: array<f32, THREADS>;
var<workgroup> eighths: array<f32, 8>;

fn combine(a: f32, b: f32, largest: bool) -> f32 {
  return select(a + b, max(a, b), largest);
}

fn reduce(lane: u32, value: f32, largest: bool) -> f32 {
  laneValues[lane] = value;
  workgroupBarrier();
  if (lane < 8) {
    var part = value;
    for (var i = lane + 8; i < THREADS; i += 8) { part = combine(part, laneValues[i], largest); }
    eighths[lane] = part;
  }
  let parts = workgroupUniformLoad(&eighths);
  var result = parts[0];
  for (var i = 1; i < 8; i++) { result = combine(result, parts[i], largest); }
  return result;
}

fn groupSum(lane: u32, value: f32) -> f32 {
  return reduce(lane, value, false);
}

fn groupMax(lane: u32, value: f32) -> f32 {
  return reduce(lane, value, true);
}

// The lowest index among the threads with the highest score. Indices are compared as integers.
var<workgroup> laneIndices: array<u32, THREADS>;

fn groupArgmax(lane: u32, score: f32, index: u32) -> u32 {
  laneIndices[lane] = select(0xffffffffu, index, score == groupMax(lane, score));
  workgroupBarrier();
  var first = 0xffffffffu;
  for (var i = 0u; i < THREADS; i++) { first = min(first, laneIndices[i]); }
  return first;
}
