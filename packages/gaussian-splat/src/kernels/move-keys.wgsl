// Moves keys and values to their places. In each round, every key sets its own bit in its digit's
// mask; the bits below it then count the keys that must stay ahead of it.

// #include ../../../core-tensor/src/ops/shared/grid.wgsl
// #include shared/radix.wgsl

@group(0) @binding(3) var<storage> values: array<u32>;
@group(0) @binding(4) var<storage> places: array<u32>;  // [DIGITS, stretches] where each stretch's keys begin
@group(0) @binding(5) var<storage, read_write> sortedKeys: array<u32>;
@group(0) @binding(6) var<storage, read_write> sortedValues: array<u32>;

const WORDS = ROUND / 32;
const PER_THREAD = ROUND / THREADS;

var<workgroup> masks: array<atomic<u32>, WORDS * DIGITS>;
var<workgroup> next: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let group = groupIndex(grid);
  if (group >= p.stretches) { return; }
  for (var digit = lane; digit < DIGITS; digit += THREADS) {
    atomicStore(&next[digit], places[digit * p.stretches + group]);
  }
  let stretch = stretchOf(group);
  let bit = 1u << (lane % 32);
  for (var start = stretch[0]; start < stretch[1]; start += ROUND) {
    let size = min(ROUND, stretch[1] - start);
    var own: array<u32, PER_THREAD>;
    for (var slot = lane; slot < size; slot += THREADS) {
      own[slot / THREADS] = keys[start + slot];
      atomicOr(&masks[slot / 32 * DIGITS + digitOf(own[slot / THREADS])], bit);
    }
    workgroupBarrier();
    for (var slot = lane; slot < size; slot += THREADS) {
      let digit = digitOf(own[slot / THREADS]);
      var place = atomicLoad(&next[digit]) + countOneBits(atomicLoad(&masks[slot / 32 * DIGITS + digit]) & (bit - 1));
      for (var word = 0u; word < slot / 32; word++) {
        place += countOneBits(atomicLoad(&masks[word * DIGITS + digit]));
      }
      sortedKeys[place] = own[slot / THREADS];
      sortedValues[place] = values[start + slot];
    }
    workgroupBarrier();
    for (var slot = lane; slot < size; slot += THREADS) {
      let digit = digitOf(own[slot / THREADS]);
      atomicAdd(&next[digit], 1);
      atomicStore(&masks[slot / 32 * DIGITS + digit], 0);
    }
    workgroupBarrier();
  }
}
