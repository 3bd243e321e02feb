// Packs `rows` rows of source [.., width] from `sourceRow`, into the rows from `firstRow`. One thread
// per block. A row's last value pads its last block, so that the padding widens no grid.

// #include layout.wgsl
// #include ../shared/faults.wgsl

override sourceFormat: u32;

struct Params {
  rows: u32,
  width: u32,
  blocks: u32,
  sourceRow: u32,
  firstRow: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> grids: array<u32>;
@group(0) @binding(4) var<storage, read_write> fault: atomic<u32>;

// Far below where a block's range would overflow.
const LARGEST_WEIGHT = 1e30f;

var<private> quads: array<vec4f, 8>;
var<private> problem = 0u;

fn read(index: u32) -> f32 {
  var value: f32;
  if (sourceFormat == F32) {
    value = bitcast<f32>(source[index]);
  } else {
    let half = source[index / 2] >> (index % 2 * 16);
    if (sourceFormat == F16 && (half & 0x7c00) == 0x7c00) { problem = FAULT_WEIGHT; }
    value = widen(sourceFormat, half).x;
  }
  if (format == F16 && exceeds(value, LARGEST_HALF)) { problem = FAULT_HALF; }
  if (exceeds(value, LARGEST_WEIGHT)) { problem = FAULT_WEIGHT; }
  return value;
}

// The bf16 next to x, away from zero or towards it.
fn roundTo(x: f32, away: bool) -> f32 {
  return bitcast<f32>((bitcast<u32>(x) + select(0u, 0xffffu, away)) & 0xffff0000);
}

// The (low, step) that just spans the block.
fn spanningGrid() -> vec2f {
  var lows = quads[0];
  var highs = quads[0];
  for (var n = 1; n < 8; n++) {
    lows = min(lows, quads[n]);
    highs = max(highs, quads[n]);
  }
  let least = min(min(lows.x, lows.y), min(lows.z, lows.w));
  let low = roundTo(least, least < 0);
  let range = max(max(highs.x, highs.y), max(highs.z, highs.w)) - low;
  // Division may be off by a few bits, which must not push an exact step to the next bf16.
  return vec2f(low, roundTo(range * (0.99999 / f32(TOP)), true));
}

fn nearestLevels(quad: vec4f, grid: vec2f) -> vec4f {
  return clamp(round((quad - grid.x) * (1 / max(grid.y, 1e-37))), vec4f(0), vec4f(f32(TOP)));
}

fn vectorOf(first: u32, grid: vec2f) -> vec4u {
  if (format == F32) { return bitcast<vec4u>(quads[first]); }
  if (!QUANTISED) {
    let a = quads[first];
    let b = quads[first + 1];
    return vec4u(narrow(format, a.xy), narrow(format, a.zw), narrow(format, b.xy), narrow(format, b.zw));
  }
  var bits = vec4u();
  for (var n = 0u; n < QUADS; n++) { bits |= vec4u(nearestLevels(quads[first + n], grid)) << vec4u(BITS * n); }
  return bits;
}

@compute @workgroup_size(THREADS)
fn main(threads: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(threads, lane);
  if (i >= p.rows * p.blocks) { return; }
  let rowStart = (p.sourceRow + i / p.blocks) * p.width;
  for (var n = 0u; n < 8; n++) {
    let at = rowStart + min(i % p.blocks * BLOCK + 4 * n + vec4u(0, 1, 2, 3), vec4u(p.width - 1));
    quads[n] = vec4f(read(at.x), read(at.y), read(at.z), read(at.w));
  }
  if (problem != 0) { atomicStore(&fault, problem); }

  let block = p.firstRow * p.blocks + i;
  var grid = vec2f();
  if (QUANTISED) {
    grid = spanningGrid();
    grids[block] = narrow(BF16, grid);
  }
  for (var n = 0u; n < VECTORS; n++) { out[block * VECTORS + n] = vectorOf(n * QUADS, grid); }
}
