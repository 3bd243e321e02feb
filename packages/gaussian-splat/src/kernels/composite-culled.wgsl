// Compositing on a software adapter, with the same sums. A thread blends only the footprints whose
// bounding boxes reach its own pixels. They stay in storage: SwiftShader takes longer to clear
// workgroup memory for a batch of them than to draw most tiles.

// #include ../../../core-tensor/src/ops/shared/grid.wgsl
// #include shared/footprint.wgsl
// #include shared/walk.wgsl
// #include shared/picture.wgsl

const STRIPS = TILE + TILE / 4;

// For each column of the tile, and then each four rows: a bit for every footprint of the batch that
// crosses it, in two words.
var<workgroup> crossings: array<atomic<u32>, 2 * STRIPS>;

fn splatAt(walk: Walk, step: u32) -> u32 {
  if (step < walk.inList) { return splats[walk.start + step]; }
  return order[listed[1] + step - walk.inList];
}

fn mark(f: Footprint, tile: vec2u, lane: u32) {
  let centre = vec2f(f.x, f.y) - vec2f(tile * TILE);
  let tall = sqrt(max(0, reachOf(f.opacity))) / f.vy;
  let wide = tall * length(vec2f(f.uy, f.vy)) / f.ux;
  let columns = pixelsBetween(centre.x - wide, centre.x + wide, TILE);
  let rows = pixelsBetween(centre.y - tall, centre.y + tall, TILE);
  let bit = 1u << (lane % 32);
  for (var column = columns[0]; column < columns[1]; column++) {
    atomicOr(&crossings[2 * column + lane / 32], bit);
  }
  for (var four = rows[0] / 4; 4 * four < rows[1]; four++) {
    atomicOr(&crossings[2 * (TILE + four) + lane / 32], bit);
  }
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
  if (groupIndex(grid) >= ceilDiv(p.width, TILE) * ceilDiv(p.height, TILE)) { return; }
  let walk = beginWalk(groupIndex(grid), lane);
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
    var near = crossingsOf(lane % TILE) & crossingsOf(TILE + lane / TILE);
    while (any(near != vec2u(0)) && any(light > vec4f(0))) {
      let f = footprints[batchSplats[takeLowest(&near)]];
      let weight = blend(f, pixels, &light).weight;
      sums += mat4x4f(weight * f.r, weight * f.g, weight * f.b, weight);
      depth += weight * f.depth;
    }
    if (any(light > vec4f(0))) { atomicOr(&votes, IS_LIT); }
    workgroupBarrier();
    if (lane < 2 * STRIPS) { atomicStore(&crossings[lane], 0); }
    if (lane == 0) { verdict = atomicExchange(&votes, 0); }
    if (workgroupUniformLoad(&verdict) == 0) { break; }
  }
  storePixels(pixels, sums, depth);
}
