// `lanes` neighbouring threads, 1 or 4, that share a long row between them.
// The including shader declares its workgroup's size as `GROUP`.

override lanes: u32;

var<workgroup> quartetParts: array<vec4f, GROUP>;

// The sum of what the neighbours give, the same to the bit in each. All threads must call.
fn quartetSum(lane: u32, part: vec4f) -> vec4f {
  if (lanes == 1) { return part; }
  // #if subgroups
  let pair = part + quadSwapX(part);
  return pair + quadSwapY(pair);
  // #else
  workgroupBarrier();
  quartetParts[lane] = part;
  workgroupBarrier();
  return (part + quartetParts[lane ^ 1]) + (quartetParts[lane ^ 2] + quartetParts[lane ^ 3]);
  // #endif
}
