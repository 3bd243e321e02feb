// A tile of a matrix product, in blocks of 4 x 4. The workgroup is `down` by `across` threads, and
// each keeps `tall` by `wide` blocks of outputs in registers. The including shader includes
// `grid.wgsl`, and defines:
//   fn leftBlock(row, depth) -> mat4x4f, as [depth][row], with zeros past the last depth
//   fn rightBlock(column, depth) -> mat4x4f, as [depth][column], likewise
//   fn store(tile, row, column, quad), for up to four columns of one row

override down: u32;
override across: u32;
override tall: u32;
override wide: u32;
// The depth that passes through workgroup memory at a time. With 0, each thread loads its own.
override steps: u32;

const GROUP = down * across;
// A tile's sides, in blocks.
const ROWS = down * tall;
const COLUMNS = across * wide;

// Each block is [row][column]. A thread's lie a workgroup apart, so neighbours read neighbours.
var<private> sums: array<array<mat4x4f, wide>, tall>;

// Where a workgroup stands: at a first row and column, and in a stretch of the depth.
struct Tile {
  plane: u32,
  top: u32,
  left: u32,
  front: u32,
  back: u32,
}

fn addOuter(sum: mat4x4f, rows: vec4f, columns: vec4f) -> mat4x4f {
  return mat4x4f(
    fma(rows.xxxx, columns, sum[0]),
    fma(rows.yyyy, columns, sum[1]),
    fma(rows.zzzz, columns, sum[2]),
    fma(rows.wwww, columns, sum[3]),
  );
}

// #if steps
const LINES = ROWS + COLUMNS;
const DEEP = steps / 4;

// At each depth, the quads of the tile's rows and then those of its columns.
var<workgroup> staged: array<vec4f, steps * LINES>;

// Threads that write one line at different depths would otherwise meet in one memory bank.
fn slotOf(depth: u32, line: u32) -> u32 {
  return depth * LINES + (line ^ (depth / 4 % 4 * 2));
}

// The one block that this thread stages.
fn fetchShare(tile: Tile, lane: u32, front: u32) -> mat4x4f {
  let line = lane / DEEP;
  let depth = front + lane % DEEP * 4;
  if (line >= LINES || depth >= tile.back) { return mat4x4f(); }
  if (line < ROWS) { return leftBlock(tile.top + 4 * line, depth); }
  return rightBlock(tile.left + 4 * (line - ROWS), depth);
}

fn accumulate(tile: Tile, lane: u32, y: u32, x: u32) {
  var share = fetchShare(tile, lane, tile.front);
  for (var front = tile.front; front < tile.back; front += steps) {
    workgroupBarrier();
    if (lane < DEEP * LINES) {
      // #unroll
      for (var d = 0u; d < 4; d++) { staged[slotOf(lane % DEEP * 4 + d, lane / DEEP)] = share[d]; }
    }
    workgroupBarrier();
    // The next share is on its way while this one is multiplied.
    share = fetchShare(tile, lane, front + steps);
    // #unroll
    for (var d = 0u; d < steps; d++) {
      var columns: array<vec4f, wide>;
      // #unroll
      for (var j = 0u; j < wide; j++) { columns[j] = staged[slotOf(d, x) + ROWS + j * across]; }
      // #unroll
      for (var i = 0u; i < tall; i++) {
        let rows = staged[slotOf(d, y) + i * down];
        // #unroll
        for (var j = 0u; j < wide; j++) { sums[i][j] = addOuter(sums[i][j], rows, columns[j]); }
      }
    }
  }
}
// #else
fn accumulate(tile: Tile, lane: u32, y: u32, x: u32) {
  for (var depth = tile.front; depth < tile.back; depth += 4) {
    var columns: array<mat4x4f, wide>;
    // #unroll
    for (var j = 0u; j < wide; j++) {
      columns[j] = rightBlock(tile.left + 4 * (x + j * across), depth);
    }
    // #unroll
    for (var i = 0u; i < tall; i++) {
      let rows = leftBlock(tile.top + 4 * (y + i * down), depth);
      // #unroll
      for (var j = 0u; j < wide; j++) {
        var sum = sums[i][j];
        // #unroll
        for (var d = 0u; d < 4; d++) { sum = addOuter(sum, rows[d], columns[j][d]); }
        sums[i][j] = sum;
      }
    }
  }
}
// #endif

// This workgroup's tile in a stack of outputs [m, n], with all of the depth k.
fn tileOf(grid: Grid, m: u32, n: u32, k: u32) -> Tile {
  // Rows vary fastest, so that workgroups which share weights run together.
  let tiles = vec2u(ceilDiv(m, 4 * ROWS), ceilDiv(n, 4 * COLUMNS));
  let strip = groupIndex(grid) / tiles.x;
  let top = groupIndex(grid) % tiles.x * 4 * ROWS;
  return Tile(strip / tiles.y, top, strip % tiles.y * 4 * COLUMNS, 0, k);
}

fn multiply(tile: Tile, lane: u32, m: u32, n: u32) {
  // Neighbouring threads form a patch 8 wide, which shares the most of what it loads.
  let y = lane / 8 % down;
  let x = lane / (8 * down) * 8 + lane % 8;
  accumulate(tile, lane, y, x);
  // #unroll
  for (var i = 0u; i < tall; i++) {
    // #unroll
    for (var j = 0u; j < wide; j++) {
      let row = tile.top + 4 * (y + i * down);
      let column = tile.left + 4 * (x + j * across);
      if (column < n) {
        // #unroll
        for (var r = 0u; r < 4; r++) {
          if (row + r < m) { store(tile, row + r, column, sums[i][j][r]); }
        }
      }
    }
  }
}
