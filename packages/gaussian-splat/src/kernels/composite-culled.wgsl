// Compositing on a software adapter, with the same sums. A thread blends only the footprints whose
// bounding boxes reach its block of 4 x 4 pixels. They stay in storage: SwiftShader takes longer to clear
// workgroup memory for a batch of them than to draw most tiles.

// #include ../../../core-tensor/src/ops/shared/grid.wgsl
// #include shared/footprint.wgsl
// #include shared/walk.wgsl
// #include shared/picture.wgsl

@group(0) @binding(7) var<storage> busy: array<u32>;  // from find-busy-tiles.wgsl

// A tile is cut into this many upright strips, and as many level ones, four pixels across.
const STRIPS = TILE / 4;

// [upright or level, STRIPS, 2] a bit for every footprint of the batch that crosses a strip.
var<workgroup> crossings: array<atomic<u32>, 4 * STRIPS>;

fn splatAt(walk: Walk, step: u32) -> u32 {
  if (step < walk.inList) { return splats[walk.start + step]; }
  return order[listed[1] + step - walk.inList];
}

fn markStrips(firstStrip: u32, centre: f32, reach: f32, lane: u32) {
  let span = pixelsBetween(centre - reach, centre + reach, TILE);
  for (var strip = span[0] / 4; 4 * strip < span[1]; strip++) {
    atomicOr(&crossings[2 * (firstStrip + strip) + lane / 32], 1u << (lane % 32));
  }
}

fn mark(f: Footprint, tile: vec2u, lane: u32) {
  let centre = vec2f(f.x, f.y) - vec2f(tile * TILE);
  let tall = sqrt(max(0, reachOf(f.opacity))) / f.vy;
  markStrips(0, centre.x, tall * length(vec2f(f.uy, f.vy)) / f.ux, lane);
  markStrips(STRIPS, centre.y, tall, lane);
}

fn crossingsOf(strip: u32) -> vec2u {
  return vec2u(atomicLoad(&crossings[2 * strip]), atomicLoad(&crossings[2 * strip + 1]));
}

// Clears the lowest of 64 bits that is set, and returns its place.
fn takeLowest(bits: ptr<function, vec2u>) -> u32 {
  let isLow = (*bits).x != 0;
  let word = select((*bits).y, (*bits).x, isLow);
  let rest = word & (word - 1);
  *bits = select(vec2u(0, rest), vec2u(rest, (*bits).y), isLow);
  return firstTrailingBit(word) + select(32u, 0u, isLow);
}

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  if (groupIndex(grid) >= busy[3]) { return; }
  let walk = beginWalk(busy[4 + groupIndex(grid)], lane);
  let pixels = pixelsOf(walk, lane);
  var light = vec4f(pixels.isInside);
  var sums = mat4x4f();  // [channel, pixel]
  var depth = vec4f();
  for (var first = 0u; first < walk.length; first += THREADS) {
    if (first + lane < walk.length) {
      batchSplats[lane] = splatAt(walk, first + lane);
      mark(footprints[batchSplats[lane]], walk.tile, lane);
    }
    workgroupBarrier();
    var near = crossingsOf(lane % TILE / 4) & crossingsOf(STRIPS + lane / TILE);
    while (any(near != vec2u(0)) && any(light > vec4f(0))) {
      let f = footprints[batchSplats[takeLowest(&near)]];
      let weight = blend(f, pixels, &light).weight;
      sums += mat4x4f(weight * f.r, weight * f.g, weight * f.b, weight);
      depth += weight * f.depth;
    }
    if (any(light > vec4f(0))) { atomicOr(&votes, IS_LIT); }
    workgroupBarrier();
    if (lane < 4 * STRIPS) { atomicStore(&crossings[lane], 0); }
    if (lane == 0) { verdict = atomicExchange(&votes, 0); }
    if (workgroupUniformLoad(&verdict) == 0) { break; }
  }
  storePixels(pixels, sums, depth);
}
