// The first pass on a software adapter, where barriers are dear. A thread takes one query row
// through a split of the keys, with a running softmax.

// #include decode.wgsl

// `VECTORS` again, as a loop to unroll must have it.
override vectors: u32;

const GROUP = 16u;

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let rows = p.batch * p.queries * p.heads;
  let row = (groupIndex(grid) * GROUP + lane) % rows;
  let split = (groupIndex(grid) * GROUP + lane) / rows;
  if (split >= p.splits) { return; }
  let batch = row / (p.queries * p.heads);
  let span = ceilDiv(p.keys, p.splits);

  var query: array<vec4f, HEAD_QUADS>;
  // #unroll
  for (var i = 0u; i < vectors; i++) {
    query[i * QUADS] = q[row * HEAD_QUADS + i * QUADS] * p.scale;
    if (QUADS == 2) { query[i * QUADS + QUADS - 1] = q[row * HEAD_QUADS + 2 * i + 1] * p.scale; }
  }
  var values: array<vec4f, HEAD_QUADS>;
  var largest = LOWEST;
  var total = 0.0;
  for (var key = split * span; key < (split + 1) * span; key++) {
    if (!sees(batch, row / p.heads % p.queries, key)) { continue; }
    let start = keyStart(batch, key, row % p.heads);
    var products = vec4f();
    // #unroll
    for (var i = 0u; i < vectors; i++) {
      let vector = k[start + i];
      products += query[i * QUADS] * quadOf(vector, 0);
      if (QUADS == 2) { products += query[i * QUADS + QUADS - 1] * quadOf(vector, 1); }
    }
    let score = dot(products, vec4f(1));
    let kept = select(decay(min(largest - score, 0)), 0.0, total == 0);
    largest = max(largest, score);
    let weight = decay(score - largest);
    total = total * kept + weight;
    // #unroll
    for (var i = 0u; i < vectors; i++) {
      let vector = v[start + i];
      values[i * QUADS] = values[i * QUADS] * kept + weight * quadOf(vector, 0);
      let second = i * QUADS + QUADS - 1;
      if (QUADS == 2) { values[second] = values[second] * kept + weight * quadOf(vector, 1); }
    }
  }
  for (var i = 0u; i < HEAD_QUADS; i++) { store(row, split, i, values[i], largest, total); }
}
