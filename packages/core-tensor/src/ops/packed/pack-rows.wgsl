// Packs `rows` rows of source [.., width] from `sourceRow`, into the rows from `firstRow`. One
// thread per block. A row's last value pads its last block, so that the padding widens no grid.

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

// The source at four indices. An f16 that is not finite comes out past `LARGEST_WEIGHT`.
fn read(at: vec4u) -> vec4f {
  let word = select(at >> vec4u(1), at, sourceFormat == F32);
  let bits = vec4u(source[word.x], source[word.y], source[word.z], source[word.w]);
  if (sourceFormat == F32) { return bitcast<vec4f>(bits); }
  let halves = (bits >> ((at & vec4u(1)) << vec4u(4))) & vec4u(0xffff);
  if (sourceFormat == BF16) { return bitcast<vec4f>(halves << vec4u(16)); }
  let pairs = halves.xz | (halves.yw << vec2u(16));
  let values = vec4f(widen(F16, pairs.x), widen(F16, pairs.y));
  return select(values, vec4f(2 * LARGEST_WEIGHT), (halves & vec4u(0x7c00)) == vec4u(0x7c00));
}

fn readBlock(row: u32, column: u32) {
  // As integers, in which NaN is the largest.
  var sizes = vec4u();
  for (var n = 0u; n < 8; n++) {
    quads[n] = read(row * p.width + min(column + 4 * n + vec4u(0, 1, 2, 3), vec4u(p.width - 1)));
    sizes = max(sizes, bitcast<vec4u>(quads[n]) & vec4u(0x7fffffff));
  }
  let largest = max(max(sizes.x, sizes.y), max(sizes.z, sizes.w));
  if (largest > bitcast<u32>(LARGEST_WEIGHT)) {
    atomicStore(&fault, FAULT_WEIGHT);
  } else if (format == F16 && largest > bitcast<u32>(f32(LARGEST_HALF))) {
    atomicStore(&fault, FAULT_HALF);
  }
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

fn nearestBf16(x: f32) -> f32 {
  return widen(BF16, narrow(BF16, vec2f(x, 0))).x;
}

// The least-squares grid for the levels that the values have on `grid`. The step is fitted after
// the low end is rounded, so the error never grows.
fn refit(grid: vec2f) -> vec2f {
  // The lanes' sums of level, level², x and level x, with x measured from the low end.
  var terms = mat4x4f();
  for (var n = 0; n < 8; n++) {
    let levels = nearestLevels(quads[n], grid);
    let x = quads[n] - grid.x;
    terms += mat4x4f(levels, levels * levels, x, levels * x);
  }
  let sums = vec4f(1) * terms;
  let spread = 32 * sums[1] - sums[0] * sums[0];
  if (spread == 0) { return grid; }
  let low = nearestBf16(grid.x + (sums[1] * sums[2] - sums[0] * sums[3]) / spread);
  let step = nearestBf16((sums[3] - (low - grid.x) * sums[0]) / sums[1]);
  return select(grid, vec2f(low, step), step > 0);
}

fn vectorOf(first: u32, grid: vec2f) -> vec4u {
  if (format == F32) { return bitcast<vec4u>(quads[first]); }
  if (!QUANTISED) {
    let a = quads[first];
    let b = quads[first + 1];
    let front = vec2u(narrow(format, a.xy), narrow(format, a.zw));
    return vec4u(front, narrow(format, b.xy), narrow(format, b.zw));
  }
  var bits = vec4u();
  for (var n = 0u; n < QUADS; n++) {
    bits |= vec4u(nearestLevels(quads[first + n], grid)) << vec4u(BITS * n);
  }
  return bits;
}

@compute @workgroup_size(THREADS)
fn main(threads: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(threads, lane);
  if (i >= p.rows * p.blocks) { return; }
  readBlock(p.sourceRow + i / p.blocks, i % p.blocks * BLOCK);

  let block = p.firstRow * p.blocks + i;
  var grid = vec2f();
  if (QUANTISED) {
    grid = spanningGrid();
    if (BITS == 4) { grid = refit(grid); }
    grids[block] = narrow(BF16, grid);
  }
  for (var n = 0u; n < VECTORS; n++) { out[block * VECTORS + n] = vectorOf(n * QUADS, grid); }
}
