// The product for many rows. One workgroup per tile of 32 rows by 64 outputs, a block of depth at a
// time: each thread expands one output's block into workgroup memory, and sums 4 x 8 outputs.

// #include product.wgsl

const ROWS = 32u;

// [8 quads, ROWS + 1] and [8 quads, THREADS]. The padding spreads a row over the memory banks.
var<workgroup> inputs: array<array<vec4f, ROWS + 1>, 8>;
var<workgroup> weights: array<array<vec4f, THREADS>, 8>;

fn fourRows(quad: u32, first: u32) -> mat4x4f {
  let line = &inputs[quad];
  return mat4x4f((*line)[first], (*line)[first + 1], (*line)[first + 2], (*line)[first + 3]);
}

// A quad of four outputs that lie eight apart, so that neighbouring threads read neighbours.
fn fourOutputs(quad: u32, first: u32) -> mat4x4f {
  let line = &weights[quad];
  return mat4x4f((*line)[first], (*line)[first + 8], (*line)[first + 16], (*line)[first + 24]);
}

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  // Rows vary fastest, so that workgroups which share weights run together.
  let down = ceilDiv(p.m, ROWS);
  let top = groupIndex(grid) % down * ROWS;
  let left = groupIndex(grid) / down * THREADS;
  if (left >= p.n) { return; }
  let row = lane / 8 * 4;
  let column = lane % 8;

  // As [row][output], for the tile's first 32 outputs and its last.
  var near = mat4x4f();
  var far = mat4x4f();
  for (var block = 0u; block < p.blocks; block++) {
    for (var i = 0u; i < VECTORS; i++) {
      let vector = vectorAt(weightsOf(left + lane) + block * VECTORS + i);
      for (var n = 0u; n < QUADS; n++) { weights[i * QUADS + n][lane] = quadOf(vector, n); }
    }
    for (var i = row; i < row + 4; i++) {
      inputs[column][i] = x[(min(top + i, p.m - 1) * p.blocks + block) * 8 + column];
    }
    workgroupBarrier();
    for (var quad = 0u; quad < 8; quad++) {
      let rows = fourRows(quad, row);
      near += transpose(fourOutputs(quad, column)) * rows;
      far += transpose(fourOutputs(quad, column + 32)) * rows;
    }
    workgroupBarrier();
  }

  for (var i = 0u; i < 4; i++) {
    for (var j = 0u; j < 4; j++) {
      store(top + row + i, left + column + 8 * j, near[i][j]);
      store(top + row + i, left + column + 8 * j + 32, far[i][j]);
    }
  }
}
