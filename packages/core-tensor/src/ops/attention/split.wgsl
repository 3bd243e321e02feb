// The first pass on a GPU. A workgroup takes `together` queries of one head through `team` keys:
// a thread for each key to score them, and then one for each vector of a value, to weigh them.
// The including shader defines `fn queryQuad(place: Place, j: u32, quad: u32) -> vec4f`.

// #include decode.wgsl
// #include ../shared/team.wgsl

override together: u32;
// How many vectors a thread loads at once, which divides those of a head.
override ahead: u32;

// The keys whose values are weighed at once.
const ABREAST = team / VECTORS;

// First each key's weight for the queries, and then each thread's weighted values.
var<workgroup> passed: array<vec4f, team * QUADS>;

// A workgroup's first query, and the rows of its queries among [batch, queries, heads].
struct Place {
  batch: u32,
  split: u32,
  head: u32,
  top: u32,
  rows: vec4u,
}

// Queries and heads vary fastest, so that workgroups which read the same memory run together.
fn placeOf(grid: Grid) -> Place {
  let sets = ceilDiv(p.queries, together);
  let top = groupIndex(grid) % sets * together;
  let head = groupIndex(grid) / sets % p.heads;
  let split = groupIndex(grid) / (sets * p.heads) % p.splits;
  let batch = groupIndex(grid) / (sets * p.heads * p.splits);
  let queries = min(top + vec4u(0, 1, 2, 3), vec4u(p.queries - 1));
  return Place(batch, split, head, top, (batch * p.queries + queries) * p.heads + head);
}

fn attendSplit(place: Place, lane: u32) {
  let batch = place.batch;
  let head = place.head;
  let top = place.top;
  let left = place.split * team;

  var visible = vec4<bool>();
  // #unroll
  for (var j = 0u; j < together; j++) { visible[j] = sees(batch, top + j, left + lane); }
  var scores = vec4f();
  var vectors: array<vec4u, ahead>;
  if (any(visible)) {
    for (var front = 0u; front < VECTORS; front += ahead) {
      // #unroll
      for (var i = 0u; i < ahead; i++) { vectors[i] = k[keyStart(batch, left + lane, head) + front + i]; }
      // #unroll
      for (var i = 0u; i < ahead; i++) {
        // #unroll
        for (var j = 0u; j < together; j++) {
          let quad = (front + i) * QUADS;
          scores[j] += dot(queryQuad(place, j, quad), quadOf(vectors[i], 0));
          if (QUADS == 2) { scores[j] += dot(queryQuad(place, j, quad + 1), quadOf(vectors[i], 1)); }
        }
      }
    }
  }
  scores = select(vec4f(LOWEST), scores * p.scale, visible);
  let largest = teamMax(lane, scores);
  var weight = vec4f();
  // #unroll
  for (var j = 0u; j < together; j++) { weight[j] = select(0.0, decay(scores[j] - largest[j]), visible[j]); }
  passed[lane] = weight;
  let total = teamSum(lane, weight);
  workgroupBarrier();

  // Each query's sums of this thread's one or two quads.
  var values: array<mat2x4f, together>;
  let weighs = lane < ABREAST * VECTORS;
  if (weighs && any(total > vec4f())) {
    for (var front = 0u; front < team; front += ahead * ABREAST) {
      // Past the last key, it stands in with no weight, so that no load waits for a branch.
      // #unroll
      for (var i = 0u; i < ahead; i++) {
        let key = left + front + i * ABREAST + lane / VECTORS;
        vectors[i] = v[keyStart(batch, min(key, p.keys - 1), head) + lane % VECTORS];
      }
      // #unroll
      for (var i = 0u; i < ahead; i++) {
        let key = front + i * ABREAST + lane / VECTORS;
        let weights = select(vec4f(), passed[key % team], key < team);
        let value = mat2x4f(quadOf(vectors[i], 0), quadOf(vectors[i], 1));
        // #unroll
        for (var j = 0u; j < together; j++) { values[j] += weights[j] * value; }
      }
    }
  }

  // #unroll
  for (var j = 0u; j < together; j++) {
    workgroupBarrier();
    if (weighs) {
      passed[lane * QUADS] = values[j][0];
      if (QUADS == 2) { passed[lane * QUADS + 1] = values[j][1]; }
    }
    workgroupBarrier();
    if (lane < HEAD_QUADS && top + j < p.queries) {
      var sum = vec4f();
      // The remainder changes nothing, but lets a compiler see that the loads are within bounds.
      for (var i = 0u; i < ABREAST; i++) { sum += passed[i * HEAD_QUADS + lane % HEAD_QUADS]; }
      store(place.rows[j], place.split, lane, sum, largest[j], total[j]);
    }
  }
}
