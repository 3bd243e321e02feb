// The product for a few rows, whose time is that of reading the weights. A workgroup is two teams
// of 32 threads, with four outputs each. A team reads 512 neighbouring bytes of each at a time.

// #include product.wgsl

const TEAM = 32u;

var<workgroup> partials: array<vec4f, THREADS>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  // Rows vary fastest, so that workgroups which share weights run together.
  let row = groupIndex(grid) % p.m;
  let left = groupIndex(grid) / p.m * 8;
  if (left >= p.n) { return; }
  let first = left + lane / TEAM * 4;
  var starts: vec4u;
  for (var j = 0u; j < 4; j++) { starts[j] = weightsOf(first + j); }

  var sums = vec4f();
  for (var i = lane % TEAM; i < p.blocks * VECTORS; i += TEAM) {
    let a = vectorAt(starts.x + i);
    let b = vectorAt(starts.y + i);
    let c = vectorAt(starts.z + i);
    let d = vectorAt(starts.w + i);
    var products = vec4f();
    var inputs = vec4f();
    for (var n = 0u; n < QUADS; n++) {
      let quad = x[row * p.blocks * 8 + i * QUADS + n];
      products += quad * mat4x4f(levelsOf(a, n), levelsOf(b, n), levelsOf(c, n), levelsOf(d, n));
      inputs += quad;
    }
    if (QUANTISED) {
      // The sum of x (low + step * level) is low times that of x, plus step times that of x level.
      let lowsAndSteps = transpose(mat4x2f(a.grid, b.grid, c.grid, d.grid));
      products = lowsAndSteps[0] * dot(inputs, vec4f(1)) + lowsAndSteps[1] * products;
    }
    sums += products;
  }
  partials[lane] = sums;
  workgroupBarrier();

  if (lane >= 8) { return; }
  var total = 0.0;
  for (var i = 0u; i < TEAM; i++) { total += partials[lane / 4 * TEAM + i][lane % 4]; }
  store(row, left + lane, total);
}
