// How many keys of each digit each stretch has. One workgroup per stretch.

// #include ../../../core-tensor/src/ops/shared/grid.wgsl
// #include shared/radix.wgsl

@group(0) @binding(3) var<storage, read_write> places: array<u32>;  // [DIGITS, stretches]

var<workgroup> tally: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let group = groupIndex(grid);
  if (group >= p.stretches) { return; }
  let stretch = stretchOf(group);
  for (var i = stretch[0] + lane; i < stretch[1]; i += THREADS) {
    atomicAdd(&tally[digitOf(keys[i])], 1);
  }
  workgroupBarrier();
  for (var digit = lane; digit < DIGITS; digit += THREADS) {
    places[digit * p.stretches + group] = atomicLoad(&tally[digit]);
  }
}
