// The statistics by which a row is normalised. The including shader declares `x` and `p.epsilon`.

// #include floats.wgsl
// #include rows.wgsl

fn rowMean(row: Row, lane: u32, sums: Floats) -> f32 {
  return teamSum(lane, vec4f(sumOf(sums))).x / f32(max(1, row.end * WIDTH));
}

fn centreOf(row: Row, lane: u32) -> f32 {
  var sums = Floats();
  for (var i = row.first; i < row.end; i += team) { sums += x[row.start + i]; }
  return rowMean(row, lane, sums);
}

// The squares are taken about the centre, in a pass of their own, so that nothing cancels.
fn scaleOf(row: Row, lane: u32, centre: f32) -> f32 {
  var squares = Floats();
  for (var i = row.first; i < row.end; i += team) {
    let centred = x[row.start + i] - centre;
    squares += centred * centred;
  }
  return inverseSqrt(rowMean(row, lane, squares) + p.epsilon);
}
