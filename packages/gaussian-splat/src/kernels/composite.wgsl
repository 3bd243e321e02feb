// Sums colour, coverage and depth, front to back. One workgroup per tile of 16 x 16 pixels, which
// stops as soon as all of them are finished.

// #include ../../../core-tensor/src/ops/shared/grid.wgsl
// #include shared/footprint.wgsl
// #include shared/walk.wgsl
// #include shared/picture.wgsl

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  if (groupIndex(grid) >= ceilDiv(p.width, TILE) * ceilDiv(p.height, TILE)) { return; }
  let walk = beginWalk(groupIndex(grid), lane);
  let pixels = pixelsOf(walk, lane);
  var light = vec4f(pixels.isInside);
  var sums = mat4x4f();  // [channel, pixel]
  var depth = vec4f();
  for (var first = 0u; first < walk.length; first += THREADS) {
    let outcome = loadBatch(walk, first, lane, light);
    if ((outcome & IS_LIT) == 0) { break; }
    if ((outcome & IS_TOUCHED) == 0) { continue; }
    for (var i = 0u; i < min(THREADS, walk.length - first) && any(light > vec4f(0)); i++) {
      let f = batch[i];
      let weight = blend(f, pixels, &light).weight;
      sums += mat4x4f(weight * f.r, weight * f.g, weight * f.b, weight);
      depth += weight * f.depth;
    }
  }
  storePixels(pixels, sums, depth);
}
