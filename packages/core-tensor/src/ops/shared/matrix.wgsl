// Blocks of 4 x 4 from a dense matrix, for `tile.wgsl`. The including shader defines
// `out` and `fn fetch(source: u32, index: u32) -> Floats`.

// #include floats.wgsl

// A row of the left operand, or a column of the right one, is a line. Past the last line, that one
// stands in. Sizes are copied here since a software adapter would load each uniform at every use.
struct Matrix {
  offset: u32,
  lines: u32,
  depth: u32,
}

// Four neighbours from `column` of a stored row, with zeros past its end.
fn quadAt(source: u32, start: u32, column: u32, width: u32) -> vec4f {
  // #if quads
  return fetch(source, (start + column) >> 2);
  // #else
  var quad = vec4f();
  // #unroll
  for (var i = 0u; i < 4; i++) {
    if (column + i < width) { quad[i] = fetch(source, start + column + i); }
  }
  return quad;
  // #endif
}

fn storeQuad(start: u32, column: u32, width: u32, quad: vec4f) {
  // #if quads
  out[(start + column) >> 2] = quad;
  // #else
  for (var i = 0u; i < min(4, width - column); i++) { out[start + column + i] = quad[i]; }
  // #endif
}

// [depth][line] of a matrix stored as [lines, depth].
fn blockOfRows(source: u32, matrix: Matrix, line: u32, depth: u32) -> mat4x4f {
  let starts = matrix.offset + min(line + vec4u(0, 1, 2, 3), vec4u(matrix.lines - 1)) * matrix.depth;
  var block: mat4x4f;
  // #unroll
  for (var i = 0u; i < 4; i++) { block[i] = quadAt(source, starts[i], depth, matrix.depth); }
  return transpose(block);
}

// [depth][line] of a matrix stored as [depth, lines].
fn blockOfColumns(source: u32, matrix: Matrix, line: u32, depth: u32) -> mat4x4f {
  let column = min(line, matrix.lines - WIDTH);
  var block = mat4x4f();
  // #unroll
  for (var d = 0u; d < 4; d++) {
    if (depth + d < matrix.depth) {
      block[d] = quadAt(source, matrix.offset + (depth + d) * matrix.lines, column, matrix.lines);
    }
  }
  return block;
}
