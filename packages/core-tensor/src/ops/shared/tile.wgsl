// A tile of a matrix product, in blocks of 4 x 4. The workgroup is `down` by `across` threads, and
// each keeps `tall` by `wide` blocks of outputs in registers. The including shader includes
// `grid.wgsl`, and defines:
//   fn leftBlock(row, depth) -> mat4x4f, as [depth][row], with anything past either end
//   fn rightBlock(column, depth) -> mat4x4f, as [depth][column], likewise
//   fn store(tile, row, column, block), for a block [row][column] that may reach outside

override down: u32;
override across: u32;
override tall: u32;
override wide: u32;
// The blocks of depth that pass through workgroup memory at a time; or 0, to load them directly.
override deep: u32;
// Whether a block may reach past the last depth.
override ragged: u32;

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

// Four indices, for which the last of `count` stands in past the end.
fn fourFrom(first: u32, count: u32) -> vec4u {
  return min(first + vec4u(0, 1, 2, 3), vec4u(count - 1));
}

// The block at `depth`, with zeros past the tile's stretch.
fn trimmed(tile: Tile, depth: u32, block: mat4x4f) -> mat4x4f {
  var kept = block;
  // #if ragged
  // #unroll
  for (var d = 0u; d < 4; d++) { kept[d] = select(vec4f(), block[d], depth + d < tile.back); }
  // #endif
  return kept;
}

fn addOuter(sum: mat4x4f, rows: vec4f, columns: vec4f) -> mat4x4f {
  return mat4x4f(
    fma(rows.xxxx, columns, sum[0]),
    fma(rows.yyyy, columns, sum[1]),
    fma(rows.zzzz, columns, sum[2]),
    fma(rows.wwww, columns, sum[3]),
  );
}

// #if deep
const LINES = ROWS + COLUMNS;
const STEPS = 4 * deep;

// At each depth, the quads of the tile's rows and then those of its columns. WebGPU clamps every
// index that is not a constant, so the depth has one of its own.
var<workgroup> staged: array<array<vec4f, LINES>, STEPS>;

// Threads that write one line at different depths would otherwise meet in one memory bank.
fn slotOf(depth: u32, line: u32) -> u32 {
  return line ^ (depth / 4 % 4 * 2);
}

fn addStaged(depth: u32, y: u32, x: u32) {
  var columns: array<vec4f, wide>;
  // #unroll
  for (var j = 0u; j < wide; j++) { columns[j] = staged[depth][slotOf(depth, x) + ROWS + j * across]; }
  // #unroll
  for (var i = 0u; i < tall; i++) {
    let rows = staged[depth][slotOf(depth, y) + i * down];
    // #unroll
    for (var j = 0u; j < wide; j++) { sums[i][j] = addOuter(sums[i][j], rows, columns[j]); }
  }
}

// Each thread stages one block at most, which is on its way while those before are multiplied.
fn accumulate(tile: Tile, lane: u32, y: u32, x: u32) {
  let line = lane / deep;
  let level = lane % deep * 4;
  for (var front = tile.front; front < tile.back + STEPS; front += STEPS) {
    let depth = front + level;
    var share = mat4x4f();
    if (depth < tile.back) {
      if (line < ROWS) {
        share = leftBlock(tile.top + 4 * line, depth);
      } else if (line < LINES) {
        share = rightBlock(tile.left + 4 * (line - ROWS), depth);
      }
    }
    if (front > tile.front) {
      // #unroll
      for (var block = 0u; block < deep; block++) {
        // #unroll
        for (var d = 0u; d < 4; d++) { addStaged(4 * block + d, y, x); }
      }
    }
    workgroupBarrier();
    share = trimmed(tile, depth, share);
    if (line < LINES) {
      // #unroll
      for (var d = 0u; d < 4; d++) { staged[level + d][slotOf(level, line)] = share[d]; }
    }
    workgroupBarrier();
  }
}
// #else
fn accumulate(tile: Tile, lane: u32, y: u32, x: u32) {
  for (var depth = tile.front; depth < tile.back; depth += 4) {
    var columns: array<mat4x4f, wide>;
    // #unroll
    for (var j = 0u; j < wide; j++) {
      columns[j] = trimmed(tile, depth, rightBlock(tile.left + 4 * (x + j * across), depth));
    }
    // #unroll
    for (var i = 0u; i < tall; i++) {
      let rows = trimmed(tile, depth, leftBlock(tile.top + 4 * (y + i * down), depth));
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

fn multiply(tile: Tile, lane: u32) {
  // Neighbouring threads form a patch 8 wide, which shares the most of what it loads.
  let y = lane / 8 % down;
  let x = lane / (8 * down) * 8 + lane % 8;
  accumulate(tile, lane, y, x);
  // #unroll
  for (var i = 0u; i < tall; i++) {
    // #unroll
    for (var j = 0u; j < wide; j++) {
      store(tile, tile.top + 4 * (y + i * down), tile.left + 4 * (x + j * across), sums[i][j]);
    }
  }
}
