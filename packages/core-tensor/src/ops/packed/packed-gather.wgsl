// out [count, width] = the packed rows at ids [count], for the ids from `start` to `end`, which
// this part of the table holds. One thread per quad. A negative id reads as a huge one.

// #include expand.wgsl
// #include ../shared/faults.wgsl

struct Params {
  count: u32,
  entries: u32,
  width: u32,
  blocks: u32,
  start: u32,
  end: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(3) var<storage> ids: array<u32>;
@group(0) @binding(4) var<storage, read_write> out: array<f32>;
@group(0) @binding(5) var<storage, read_write> fault: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let row = threadIndex(grid, lane) / ceilDiv(p.width, 4);
  let quad = threadIndex(grid, lane) % ceilDiv(p.width, 4);
  if (row >= p.count) { return; }
  let id = ids[row];
  if (id >= p.entries) { atomicStore(&fault, FAULT_INDEX); }
  if (id < p.start || id >= p.end) { return; }
  let values = quadOf(vectorAt((id - p.start) * p.blocks * VECTORS + quad / QUADS), quad % QUADS);
  for (var i = 4 * quad; i < min(4 * quad + 4, p.width); i++) {
    out[row * p.width + i] = values[i % 4];
  }
}
