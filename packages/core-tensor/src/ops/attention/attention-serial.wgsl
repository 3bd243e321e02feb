// The first pass on a software adapter, where barriers are dear. A thread takes one query row
// through a split of the keys, with a running softmax.

// #include decode.wgsl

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
  for (var i = 0u; i < HEAD_QUADS; i++) { query[i] = q[row * HEAD_QUADS + i] * p.scale; }
  var values: array<vec4f, HEAD_QUADS>;
  var largest = LOWEST;
  var total = 0.0;
  for (var key = split * span; key < (split + 1) * span; key++) {
    if (!sees(batch, row / p.heads % p.queries, key)) { continue; }
    let start = keyStart(batch, key, row % p.heads);
    var products = vec4f();
    for (var i = 0u; i < VECTORS; i++) {
      let vector = k[start + i];
      for (var n = 0u; n < QUADS; n++) { products += query[i * QUADS + n] * quadOf(vector, n); }
    }
    let score = dot(products, vec4f(1));
    let kept = select(decay(min(largest - score, 0)), 0.0, total == 0);
    largest = max(largest, score);
    let weight = decay(score - largest);
    total = total * kept + weight;
    for (var i = 0u; i < VECTORS; i++) {
      let vector = v[start + i];
      for (var n = 0u; n < QUADS; n++) {
        values[i * QUADS + n] = values[i * QUADS + n] * kept + weight * quadOf(vector, n);
      }
    }
  }
  for (var i = 0u; i < HEAD_QUADS; i++) { store(row, split, i, values[i], largest, total); }
}
