// x [m, k], after RMSNorm, times the transpose of n rows of weights, for a few rows of x. Its time is that
// of reading the weights. A team of threads splits the sums of four weight rows, for `rows` rows of x.
// The including shader defines `fn finish(row: u32, first: u32, sums: vec2f)`, which gets each pair of
// outputs, and has `m`, `n`, `firstRow` and `epsilon` among its `Params`.

// #include ../packed/expand.wgsl
// #include ../shared/math.wgsl
// #include ../shared/team.wgsl

// The 16-byte vectors in a row of weights, the quads in one, and how many a thread loads at once.
override vectors: u32;
override quads: u32;
override ahead: u32;
override rows: u32;
override normed: u32;
override gated: u32;

@group(0) @binding(3) var<storage> x: array<vec4f>;
@group(0) @binding(4) var<storage> gain: array<vec4f>;

const GROUP = select(team, 16, team == 1);
// Of a team. Gated, its weight rows are two gates and the two values that they gate.
const OUTPUTS = select(4u, 2, gated == 1);

fn multiply(grid: Grid, lane: u32) {
  // Rows vary fastest, so that workgroups which share weights run together.
  let down = ceilDiv(p.m, rows);
  let top = groupIndex(grid) % down * rows;
  let first = (groupIndex(grid) / down * (GROUP / team) + lane / team) * OUTPUTS;
  let member = select(lane, 0, team == 1);
  var lines = min(first + vec4u(0, 1, 2, 3), vec4u(p.n - 1));
  if (gated == 1) { lines = vec4u(lines.xy, lines.xy + p.n); }
  let starts = (p.firstRow + lines) * vectors;

  var sums: array<vec4f, rows>;
  var squares = vec4f();
  for (var front = 0u; front < vectors; front += ahead * team) {
    // #unroll
    for (var step = 0u; step < ahead; step++) {
      // Past the end, the last vector stands in against zeros, so that no load waits for a branch.
      let inside = vectors % (ahead * team) == 0 || front + step * team + member < vectors;
      let i = select(vectors - 1, front + step * team + member, inside);
      let a = vectorAt(starts.x + i);
      let b = vectorAt(starts.y + i);
      let c = vectorAt(starts.z + i);
      let d = vectorAt(starts.w + i);
      // #unroll
      for (var r = 0u; r < rows; r++) {
        var products = vec4f();
        var inputs = vec4f();
        // #unroll
        for (var n = 0u; n < quads; n++) {
          var quad = select(vec4f(), x[(min(top + r, p.m - 1) * vectors + i) * quads + n], inside);
          if (normed == 1) {
            squares[r] += dot(quad, quad);
            quad *= gain[i * quads + n];
          }
          products += quad * mat4x4f(levelsOf(a, n), levelsOf(b, n), levelsOf(c, n), levelsOf(d, n));
          inputs += quad;
        }
        if (QUANTISED) {
          // The sum of x (low + step * level) is low times that of x, plus step times that of x level.
          let lowsAndSteps = transpose(mat4x2f(a.grid, b.grid, c.grid, d.grid));
          products = lowsAndSteps[0] * dot(inputs, vec4f(1)) + lowsAndSteps[1] * products;
        }
        sums[r] += products;
      }
    }
  }

  // The norm is one factor for a row, so it can wait until the sums are known.
  var scales = vec4f(1);
  if (normed == 1) { scales = inverseSqrt(teamSum(lane, squares) / f32(4 * quads * vectors) + p.epsilon); }
  // #unroll
  for (var r = 0u; r < rows; r++) { sums[r] = teamSum(lane, sums[r]) * scales[r]; }
  for (var r = member; r < min(rows, p.m - top); r += team) {
    var four = sums[0];
    // #unroll
    for (var each = 0u; each < rows; each++) { four = select(four, sums[each], each == r); }
    if (gated == 1) {
      finish(top + r, first, four.xy * vec2f(sigmoid(four.x), sigmoid(four.y)) * four.zw);
    } else {
      finish(top + r, first, four.xy);
      finish(top + r, first + 2, four.zw);
    }
  }
}
