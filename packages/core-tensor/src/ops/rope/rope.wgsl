// x [rows, heads, pairs, 2]; the positions repeat with `period`. One thread per row and pair.

// #include ../shared/grid.wgsl
// #include turn.wgsl

struct Params {
  rows: u32,
  heads: u32,
  pairs: u32,
  period: u32,
  direction: i32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<vec2f>;
@group(0) @binding(2) var<storage> positions: array<i32>;
@group(0) @binding(3) var<storage> turns: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> out: array<vec2f>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.rows * p.pairs) { return; }
  let row = i / p.pairs;
  let pair = i % p.pairs;
  let turn = turnAt(positions[row % p.period], turns[pair]) * vec2f(1, f32(p.direction));
  for (var head = 0u; head < p.heads; head++) {
    let index = (row * p.heads + head) * p.pairs + pair;
    out[index] = turned(x[index], turn);
  }
}
