// Reductions of four numbers over a workgroup of `team` threads, a power of two from 8 on, in a fixed
// order. All must call, and all get the result. A team of one needs no workgroup to itself.

override team: u32;

// Neighbouring threads first reduce a part each. A constant number of parts keeps every loop short.
// #if subgroups
const PART = min(SUBGROUP, team);
// #else
const PART = max(1, team / 8);
var<workgroup> teamValues: array<vec4f, team>;
// #endif
const PARTS = team / PART;
var<workgroup> teamParts: array<vec4f, PARTS>;

fn fold(a: vec4f, b: vec4f, largest: bool) -> vec4f {
  return select(a + b, max(a, b), largest);
}

fn teamReduce(lane: u32, value: vec4f, largest: bool) -> vec4f {
  if (team == 1) { return value; }
  var part = value;
  // #if subgroups
  // #unroll
  for (var bit = 0u; bit < 7; bit++) {
    if ((1u << bit) < PART) { part = fold(part, subgroupShuffleXor(part, 1u << bit), largest); }
  }
  if (PARTS == 1) { return part; }
  workgroupBarrier();
  if (lane % PART == 0) { teamParts[lane / PART] = part; }
  // #else
  teamValues[lane] = value;
  workgroupBarrier();
  if (lane < PARTS) {
    for (var i = 1u; i < PART; i++) { part = fold(part, teamValues[lane + PARTS * i], largest); }
    teamParts[lane] = part;
  }
  // #endif
  workgroupBarrier();
  var result = teamParts[0];
  for (var i = 1u; i < PARTS; i++) { result = fold(result, teamParts[i], largest); }
  return result;
}

fn teamSum(lane: u32, value: vec4f) -> vec4f {
  return teamReduce(lane, value, false);
}

fn teamMax(lane: u32, value: vec4f) -> vec4f {
  return teamReduce(lane, value, true);
}
