// The first pass on a GPU. A workgroup takes `together` queries of one head through `team` keys:
// a thread for each key to score them, and then one for each vector of a value, to weigh them.

// #include decode.wgsl
// #include ../shared/team.wgsl

override together: u32;

// The keys whose values are weighed at once.
const ABREAST = team / VECTORS;

// First each key's weight for the queries, and then each thread's weighted values.
var<workgroup> passed: array<vec4f, team * QUADS>;

@compute @workgroup_size(team)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  // Queries and heads vary fastest, so that workgroups which read the same memory run together.
  let sets = ceilDiv(p.queries, together);
  let top = groupIndex(grid) % sets * together;
  let head = groupIndex(grid) / sets % p.heads;
  let split = groupIndex(grid) / (sets * p.heads) % p.splits;
  let batch = groupIndex(grid) / (sets * p.heads * p.splits);
  if (batch >= p.batch) { return; }
  let left = split * team;
  let rows = (batch * p.queries + min(top + vec4u(0, 1, 2, 3), vec4u(p.queries - 1))) * p.heads + head;

  var visible = vec4<bool>();
  for (var j = 0u; j < together; j++) { visible[j] = sees(batch, top + j, left + lane); }
  var scores = vec4f();
  if (any(visible)) {
    let start = keyStart(batch, left + lane, head);
    for (var i = 0u; i < VECTORS; i++) {
      let vector = k[start + i];
      for (var n = 0u; n < QUADS; n++) {
        for (var j = 0u; j < together; j++) {
          scores[j] += dot(q[rows[j] * HEAD_QUADS + i * QUADS + n], quadOf(vector, n));
        }
      }
    }
  }
  scores = select(vec4f(LOWEST), scores * p.scale, visible);
  let largest = teamMax(lane, scores);
  var weight = vec4f();
  for (var j = 0u; j < together; j++) { weight[j] = select(0.0, decay(scores[j] - largest[j]), visible[j]); }
  passed[lane] = weight;
  let total = teamSum(lane, weight);

  var values: array<array<vec4f, QUADS>, together>;
  let weighs = lane < ABREAST * VECTORS;
  if (weighs && any(total > vec4f())) {
    for (var step = 0u; step < (team + ABREAST - 1) / ABREAST; step++) {
      let key = step * ABREAST + lane / VECTORS;
      if (team % ABREAST != 0 && key >= team) { break; }
      // Past the last key the weights are 0, so it stands in, and no load waits for a branch.
      let vector = v[keyStart(batch, min(left + key, p.keys - 1), head) + lane % VECTORS];
      for (var n = 0u; n < QUADS; n++) {
        for (var j = 0u; j < together; j++) { values[j][n] += passed[key][j] * quadOf(vector, n); }
      }
    }
  }

  for (var j = 0u; j < together; j++) {
    workgroupBarrier();
    if (weighs) {
      for (var n = 0u; n < QUADS; n++) { passed[lane * QUADS + n] = values[j][n]; }
    }
    workgroupBarrier();
    if (lane < HEAD_QUADS && top + j < p.queries) {
      var sum = vec4f();
      for (var i = 0u; i < ABREAST; i++) { sum += passed[i * HEAD_QUADS + lane]; }
      store(rows[j], split, lane, sum, largest[j], total[j]);
    }
  }
}
