// A workgroup's walk through one tile's splats, front to back, a batch at a time. Each thread keeps
// four pixels of one column. Once the tile's list runs out, the walk goes on through the splats that
// did not fit into the lists and tries each against the tile: slow, but the picture stays right.

const MAX_ALPHA = 0.99;
// A pixel is finished by the splat that would leave it less light than this, which is not drawn.
const MIN_LIGHT = 1e-4;

struct Params {
  width: u32,
  height: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> footprints: array<Footprint>;
@group(0) @binding(2) var<storage> order: array<u32>;
@group(0) @binding(3) var<storage> tiles: array<u32>;
@group(0) @binding(4) var<storage> splats: array<u32>;
@group(0) @binding(5) var<storage> listed: array<u32>;

var<workgroup> batch: array<Footprint, THREADS>;
var<workgroup> batchSplats: array<u32, THREADS>;
// Whether any pixel is unfinished, and whether any footprint of the batch touches the tile.
const IS_LIT = 1u;
const IS_TOUCHED = 2u;
var<workgroup> votes: atomic<u32>;
var<workgroup> verdict: u32;
var<workgroup> bounds: vec2u;

struct Walk {
  tile: vec2u,
  start: u32,  // in the lists
  inList: u32,
  length: u32,  // with the splats that did not fit
}

fn firstPairOf(tile: u32) -> u32 {
  var range = vec2u(0, listed[0]);
  while (range[0] < range[1]) {
    let middle = (range[0] + range[1]) / 2;
    range = select(vec2u(range[0], middle), vec2u(middle + 1, range[1]), tiles[middle] < tile);
  }
  return range[0];
}

// How many splats did not fit into the lists.
fn unlisted() -> u32 {
  return listed[3] - min(listed[1], listed[3]);
}

fn beginWalk(tile: u32, lane: u32) -> Walk {
  if (lane == 0) { bounds = vec2u(firstPairOf(tile), firstPairOf(tile + 1)); }
  let own = workgroupUniformLoad(&bounds);
  let columns = ceilDiv(p.width, TILE);
  let inList = own[1] - own[0];
  return Walk(vec2u(tile % columns, tile / columns), own[0], inList, inList + unlisted());
}

struct Pixels {
  column: u32,
  rows: vec4u,
  isInside: vec4<bool>,
}

fn pixelsOf(walk: Walk, lane: u32) -> Pixels {
  let column = walk.tile.x * TILE + lane % TILE;
  let rows = walk.tile.y * TILE + lane / TILE * 4 + vec4u(0, 1, 2, 3);
  return Pixels(column, rows, (rows < vec4u(p.height)) & vec4(column < p.width));
}

// Fills `batch` from step `first` on, and returns the workgroup's votes. One that misses has opacity 0.
fn loadBatch(walk: Walk, first: u32, lane: u32, light: vec4f) -> u32 {
  workgroupBarrier();
  let step = first + lane;
  var footprint = Footprint();
  if (step < walk.inList) {
    batchSplats[lane] = splats[walk.start + step];
    footprint = footprints[batchSplats[lane]];
  } else if (step < walk.length) {
    batchSplats[lane] = order[listed[1] + step - walk.inList];
    let candidate = footprints[batchSplats[lane]];
    let rows = tileRows(candidate, p.height);
    if (rows[0] <= walk.tile.y && walk.tile.y < rows[1]) {
      let columns = tileColumns(candidate, walk.tile.y, p.width);
      if (columns[0] <= walk.tile.x && walk.tile.x < columns[1]) { footprint = candidate; }
    }
  }
  batch[lane] = footprint;
  atomicOr(&votes, select(0, IS_LIT, any(light > vec4f(0))) | select(0, IS_TOUCHED, footprint.opacity > 0));
  workgroupBarrier();
  if (lane == 0) { verdict = atomicExchange(&votes, 0); }
  return workgroupUniformLoad(&verdict);
}

struct Blend {
  u: vec4f,
  v: vec4f,
  alpha: vec4f,
  weight: vec4f,  // alpha times the light that reaches it, or 0 where it is not drawn
}

// Lays a footprint over four pixels, and takes from their light.
fn blend(f: Footprint, pixels: Pixels, light: ptr<function, vec4f>) -> Blend {
  let dy = vec4f(pixels.rows) + 0.5 - f.y;
  let u = f.ux * (f32(pixels.column) + 0.5 - f.x) + f.uy * dy;
  let v = f.vy * dy;
  let alpha = min(vec4f(MAX_ALPHA), f.opacity * exp(-0.5 * (u * u + v * v)));
  let weight = select(*light * alpha, vec4f(0), alpha < vec4f(MIN_ALPHA));
  let isFinished = *light - weight < vec4f(MIN_LIGHT);
  *light = select(*light - weight, vec4f(0), isFinished);
  return Blend(u, v, alpha, select(weight, vec4f(0), isFinished));
}
