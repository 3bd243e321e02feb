// Lists the tiles that have splats to walk through, and clears the others. One thread per tile.
// SwiftShader runs all of a kernel's code even where it has nothing to do, so an empty tile is dear.

// #include ../../../core-tensor/src/ops/shared/grid.wgsl
// #include shared/footprint.wgsl
// #include shared/walk.wgsl
// #include shared/picture.wgsl

// A grid of workgroups that covers them, then how many they are, then the tiles. It starts as zeros.
@group(0) @binding(7) var<storage, read_write> busy: array<atomic<u32>>;

fn clear(corner: vec2u) {
  let words = select(5u, 3u, PACKED != 0);
  let end = min(corner + TILE, vec2u(p.width, p.height));
  for (var row = corner.y; row < end.y; row++) {
    for (var at = words * corner.x; at < words * end.x; at++) { out[words * row * p.width + at] = 0; }
  }
}

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let tile = threadIndex(grid, lane);
  let columns = ceilDiv(p.width, TILE);
  let count = columns * ceilDiv(p.height, TILE);
  if (tile >= count) { return; }
  if (unlisted() == 0 && firstPairOf(tile) == firstPairOf(tile + 1)) {
    clear(vec2u(tile % columns, tile / columns) * TILE);
    return;
  }
  let place = atomicAdd(&busy[3], 1);
  atomicStore(&busy[4 + place], tile);
  // At most a square, which fits any device that could give every tile a workgroup. `sqrt` may round up.
  let side = u32(ceil(sqrt(f32(count) - 0.5)));
  atomicMax(&busy[0], place % side + 1);
  atomicMax(&busy[1], place / side + 1);
  atomicStore(&busy[2], 1);
}
