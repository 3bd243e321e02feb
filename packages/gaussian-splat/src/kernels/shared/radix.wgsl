// One pass of a stable sort on 8 bits. The keys are cut into stretches, and none waits for
// another, so it needs no subgroups and no promise of forward progress.

const DIGITS = 256u;
// Keys that a workgroup ranks between barriers.
const ROUND = 256u;

struct Params {
  shift: u32,
  stretches: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> count: array<u32>;  // the first word, which the host need not know
@group(0) @binding(2) var<storage> keys: array<u32>;

fn digitOf(key: u32) -> u32 {
  return (key >> p.shift) % DIGITS;
}

fn stretchOf(index: u32) -> vec2u {
  let length = ceilDiv(count[0], p.stretches * ROUND) * ROUND;
  return min(vec2u(index, index + 1) * length, vec2u(count[0]));
}
