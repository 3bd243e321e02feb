// out [entries, width] = the sums of values [count, width] by ids [count]. One workgroup per entry
// finds its rows, 2,048 ids at a time, and adds them in order: no atomics, so the sum repeats
// exactly.

// #include ../shared/grid.wgsl
// #include ../shared/faults.wgsl

struct Params {
  count: u32,
  entries: u32,
  width: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> values: array<f32>;
@group(0) @binding(2) var<storage> ids: array<u32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<storage, read_write> fault: atomic<u32>;

// Bit b of word w: whether id 32 * w + b of this block is the entry.
var<workgroup> matches: array<u32, THREADS>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let entry = groupIndex(grid);
  if (entry >= p.entries) { return; }
  let start = entry * p.width;
  for (var j = lane; j < p.width; j += THREADS) { out[start + j] = 0; }

  for (var block = 0u; block < p.count; block += 32 * THREADS) {
    var found = 0u;
    for (var i = block + 32 * lane; i < min(block + 32 * lane + 32, p.count); i++) {
      found |= u32(ids[i] == entry) << (i % 32);
      if (entry == 0 && ids[i] >= p.entries) { atomicStore(&fault, FAULT_INDEX); }
    }
    workgroupBarrier();
    matches[lane] = found;
    workgroupBarrier();
    for (var word = 0u; word < min(THREADS, ceilDiv(p.count - block, 32)); word++) {
      for (var bits = matches[word]; bits != 0; bits &= bits - 1) {
        let row = block + 32 * word + firstTrailingBit(bits);
        for (var j = lane; j < p.width; j += THREADS) {
          out[start + j] += values[row * p.width + j];
        }
      }
    }
  }
}
