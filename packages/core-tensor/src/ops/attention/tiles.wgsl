// What the tiled shaders share. A tile is 32 queries by 32 keys of one head, and every product
// with it is a `tileProduct`. The including shader declares `out`.

// #include inputs.wgsl
// #include ../shared/tile.wgsl

struct Tile {
  batch: u32,
  head: u32,
  top: u32,
  left: u32,
}

// The sources of `fetch`.
const Q = 0u;
const K = 1u;
const V = 2u;
const WEIGHTS = 3u;
const DY = 4u;

// [TILE, PITCH], padded so that a column spreads over the memory banks.
const PITCH = TILE + 1;
var<workgroup> weights: array<f32, TILE * PITCH>;

// This thread's 4 x 4 outputs in each 32 columns of the head.
const CHUNKS = (headDim + TILE - 1) / TILE;
var<private> outputs: array<mat4x4f, CHUNKS>;

fn fetchInput(source: u32, index: u32) -> f32 {
  switch source {
    case Q: { return q[index]; }
    case K: { return keyAt(index); }
    case V: { return valueAt(index); }
    default: { return weights[index]; }
  }
}

fn queryLines(source: u32, tile: Tile) -> Lines {
  let offset = queryRow(tile.batch, tile.top, tile.head) * headDim;
  return Lines(source, offset, p.heads * headDim, 1, min(TILE, p.queries - tile.top));
}

fn keyLines(source: u32, tile: Tile) -> Lines {
  let offset = keyRow(tile.batch, tile.left, tile.head) * headDim;
  return Lines(source, offset, p.keyHeads * headDim, 1, min(TILE, p.keys - tile.left));
}

// Bit 4 * i + j says whether this thread's query i sees its key j.
fn visibility(lane: u32, tile: Tile) -> u32 {
  let corner = vec2u(tile.top, tile.left) + cornerOf(lane);
  var bits = 0u;
  for (var n = 0u; n < 16; n++) {
    bits |= u32(sees(tile.batch, corner.x + n / 4, corner.y + n % 4)) << n;
  }
  return bits;
}

// outputs += the weights (or their transpose) times `rows`.
fn accumulate(lane: u32, transposed: bool, rows: Lines) {
  let left = Lines(WEIGHTS, 0, select(PITCH, 1, transposed), select(1, PITCH, transposed), TILE);
  for (var chunk = 0u; chunk < CHUNKS; chunk++) {
    let first = chunk * TILE;
    let right = Lines(rows.source, rows.offset + first, 1, rows.lineStride, headDim - first);
    outputs[chunk] += tileProduct(lane, left, right, rows.count);
  }
}

// Writes the outputs to where `rows` lie in a tensor shaped like `out`.
fn storeOutputs(lane: u32, rows: Lines) {
  let corner = cornerOf(lane);
  for (var chunk = 0u; chunk < CHUNKS; chunk++) {
    for (var n = 0u; n < 16; n++) {
      let row = corner.x + n / 4;
      let column = chunk * TILE + corner.y + n % 4;
      if (row < rows.count && column < headDim) {
        out[rows.offset + row * rows.lineStride + column] = outputs[chunk][n / 4][n % 4];
      }
    }
  }
}
