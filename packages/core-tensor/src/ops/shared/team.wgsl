// Reductions of four numbers over a workgroup of `team` threads, a multiple of 8, in a fixed
// order. All must call, and all get the result. A team of one needs no workgroup to itself.

override team: u32;

var<workgroup> teamValues: array<vec4f, team>;
var<workgroup> teamParts: array<vec4f, max(8, team / 4)>;

fn fold(a: vec4f, b: vec4f, largest: bool) -> vec4f {
  return select(a + b, max(a, b), largest);
}

fn teamReduce(lane: u32, value: vec4f, largest: bool) -> vec4f {
  if (team == 1) { return value; }
  // #if subgroups
  let width = subgroupAdd(1u);
  let parts = team / width;
  var part: vec4f;
  if (largest) { part = subgroupMax(value); } else { part = subgroupAdd(value); }
  workgroupBarrier();
  if (subgroupElect()) { teamParts[lane / width] = part; }
  // #else
  let parts = 8u;
  teamValues[lane] = value;
  workgroupBarrier();
  if (lane < parts) {
    var part = value;
    for (var i = 1u; i < team / 8; i++) { part = fold(part, teamValues[lane + 8 * i], largest); }
    teamParts[lane] = part;
  }
  // #endif
  workgroupBarrier();
  var result = teamParts[0];
  for (var i = 1u; i < parts; i++) { result = fold(result, teamParts[i], largest); }
  return result;
}

fn teamSum(lane: u32, value: vec4f) -> vec4f {
  return teamReduce(lane, value, false);
}

fn teamMax(lane: u32, value: vec4f) -> vec4f {
  return teamReduce(lane, value, true);
}
