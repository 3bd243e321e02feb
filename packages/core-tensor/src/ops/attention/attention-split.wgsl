// Attention for a few queries on a GPU, first pass.

// #include split.wgsl

fn queryQuad(place: Place, j: u32, quad: u32) -> vec4f {
  return q[place.rows[j] * HEAD_QUADS + quad];
}

@compute @workgroup_size(team)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let place = placeOf(grid);
  if (place.batch < p.batch) { attendSplit(place, lane); }
}
