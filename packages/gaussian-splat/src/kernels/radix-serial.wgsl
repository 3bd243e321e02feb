// Both halves of a pass on a software adapter, where barriers are dear: a thread has a stretch to
// itself, and goes through it in order. First it counts the keys of each digit, and then it moves them.

// #include ../../../core-tensor/src/ops/shared/grid.wgsl
// #include shared/radix.wgsl

override MOVES: u32;

// [DIGITS, stretches] counts after the first half, and where each stretch's keys begin in the second.
@group(0) @binding(3) var<storage, read_write> places: array<u32>;
// #if MOVES
@group(0) @binding(4) var<storage> values: array<u32>;
@group(0) @binding(5) var<storage, read_write> sortedKeys: array<u32>;
@group(0) @binding(6) var<storage, read_write> sortedValues: array<u32>;
// #endif

const GROUP = 16u;

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let own = groupIndex(grid) * GROUP + lane;
  if (own >= p.stretches) { return; }
  for (var digit = 0u; MOVES == 0 && digit < DIGITS; digit++) { places[digit * p.stretches + own] = 0; }
  let stretch = stretchOf(own);
  for (var i = stretch[0]; i < stretch[1]; i++) {
    let key = keys[i];
    let slot = digitOf(key) * p.stretches + own;
    let place = places[slot];
    places[slot] = place + 1;
    // #if MOVES
    sortedKeys[place] = key;
    sortedValues[place] = values[i];
    // #endif
  }
}
