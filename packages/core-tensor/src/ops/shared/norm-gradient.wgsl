// For RMSNorm or, if `centred`, LayerNorm: the gradient of x [rows, width], and the terms whose sum
// over rows is that of the weight. One team per row.

// #include moments.wgsl

override centred: u32;

struct Params {
  rows: u32,
  width: u32,
  epsilon: f32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<Floats>;
@group(0) @binding(2) var<storage> weight: array<Floats>;
@group(0) @binding(3) var<storage> dy: array<Floats>;
@group(0) @binding(4) var<storage, read_write> out: array<Floats>;
@group(0) @binding(5) var<storage, read_write> weightTerms: array<Floats>;

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = rowOf(grid, lane, p.rows, p.width);
  var centre = 0.0;
  if (centred == 1) { centre = centreOf(row, lane); }
  let scale = scaleOf(row, lane, centre);

  var overlaps = Floats();
  var slopes = Floats();
  for (var i = row.first; i < row.end; i += team) {
    let slope = dy[row.start + i];
    let term = slope * (x[row.start + i] - centre) * scale;
    weightTerms[row.start + i] = term;
    overlaps += term * weight[i];
    slopes += slope * weight[i];
  }
  // The norm undoes a change along the row itself and, if centred, a shift of all of it.
  let along = scale * rowMean(row, lane, overlaps);
  var shift = 0.0;
  if (centred == 1) { shift = rowMean(row, lane, slopes); }
  for (var i = row.first; i < row.end; i += team) {
    let at = row.start + i;
    out[at] = scale * (dy[at] * weight[i] - shift - (x[at] - centre) * along);
  }
}
