// Attention for a few queries, first pass. One workgroup takes one query row through 64 keys, a
// thread for each, and writes partials [rows, splits, headDim + 2]: the weighted values, the
// largest score and the sum of the weights. The grid is the same however full a cache is.

// #include inputs.wgsl

@group(0) @binding(6) var<storage, read_write> partials: array<f32>;

var<workgroup> weights: array<f32, THREADS>;

// Of the query and the key that start at these elements.
fn product(query: u32, key: u32) -> f32 {
  var total = 0.0;
  if (format == F32 || headDim % 2 == 1) {
    for (var d = 0u; d < headDim; d++) { total += q[query + d] * keyAt(key + d); }
  } else {
    for (var d = 0u; d < headDim; d += 2) {
      total += dot(vec2f(q[query + d], q[query + d + 1]), widen(format, k[(key + d) / 2]));
    }
  }
  return total;
}

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let splits = max(1, ceilDiv(p.keys, THREADS));
  let row = groupIndex(grid) / splits;
  let batch = row / (p.queries * p.heads);
  if (batch >= p.batch) { return; }
  let left = groupIndex(grid) % splits * THREADS;
  let first = keyRow(batch, left, row % p.heads) * headDim;
  let stride = p.keyHeads * headDim;

  let visible = sees(batch, row / p.heads % p.queries, left + lane);
  var score = LOWEST;
  if (visible) { score = product(row * headDim, first + lane * stride) * p.scale; }
  let largest = groupMax(lane, score);
  weights[lane] = select(0.0, decay(score - largest), visible);
  let total = groupSum(lane, weights[lane]);

  let start = groupIndex(grid) * (headDim + 2);
  let count = select(min(THREADS, p.keys - left), 0, total == 0);
  for (var d = lane; d < headDim; d += THREADS) {
    var value = 0.0;
    for (var j = 0u; j < count; j++) { value += weights[j] * valueAt(first + j * stride + d); }
    partials[start + d] = value;
  }
  if (lane == 0) {
    partials[start + headDim] = largest;
    partials[start + headDim + 1] = total;
  }
}
