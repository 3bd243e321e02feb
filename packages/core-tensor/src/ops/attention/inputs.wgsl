// What attention for many queries reads: q [batch, queries, heads, headDim], and k and v
// [batch, keys, keyHeads, headDim] as floats of the given format.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl
// #include ../shared/halves.wgsl
// #include ../shared/math.wgsl

override format: u32;

struct Params {
  batch: u32,
  queries: u32,
  keys: u32,
  heads: u32,
  keyHeads: u32,
  scale: f32,
  queryPositionStride: u32,
  keyPositionStride: u32,
  window: i32,
}

// #if format
// #if quads
alias Stored = vec2u;
// #else
alias Stored = u32;
// #endif
// #else
alias Stored = Floats;
// #endif

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> q: array<Floats>;
@group(0) @binding(2) var<storage> k: array<Stored>;
@group(0) @binding(3) var<storage> v: array<Stored>;
@group(0) @binding(4) var<storage> queryPositions: array<i32>;
@group(0) @binding(5) var<storage> keyPositions: array<i32>;

const Q = 0u;
const K = 1u;
const V = 2u;

alias FourFloats = array<Floats, 4>;

// #if format
fn expand(words: Stored, index: u32) -> Floats {
  // #if quads
  return vec4f(widen(format, words.x), widen(format, words.y));
  // #else
  return halfOf(format, words, index);
  // #endif
}
// #endif

// Four at a time, since a software adapter is slow to compile many choices of source.
fn fetchInput(source: u32, at: vec4u) -> FourFloats {
  if (source == Q) { return array(q[at.x], q[at.y], q[at.z], q[at.w]); }
  // Lone halves lie two to a word.
  let i = at >> vec4u(u32(format != F32 && quads == 0));
  var four: array<Stored, 4>;
  if (source == K) {
    four = array(k[i.x], k[i.y], k[i.z], k[i.w]);
  } else {
    four = array(v[i.x], v[i.y], v[i.z], v[i.w]);
  }
  // #if format
  var floats: FourFloats;
  // #unroll
  for (var j = 0u; j < 4; j++) { floats[j] = expand(four[j], at[j]); }
  return floats;
  // #else
  return four;
  // #endif
}

// Where one head's queries or keys lie, in rows of `headDim`, and where their positions do.
struct Side {
  isKeys: bool,
  count: u32,
  firstRow: u32,
  pitch: u32,
  firstPosition: u32,
}

fn querySide(batch: u32, head: u32) -> Side {
  let firstRow = batch * p.queries * p.heads + head;
  return Side(false, p.queries, firstRow, p.heads, batch * p.queryPositionStride);
}

fn keySide(batch: u32, head: u32) -> Side {
  let firstRow = batch * p.keys * p.keyHeads + head;
  return Side(true, p.keys, firstRow, p.keyHeads, batch * p.keyPositionStride);
}

// Past the last row, that one stands in.
fn rowOf(side: Side, index: u32) -> u32 {
  return side.firstRow + min(index, side.count - 1) * side.pitch;
}

// Negative past the end, which hides it. A window of 0 means no mask, so all stand together.
fn positionOf(side: Side, index: u32) -> i32 {
  if (index >= side.count) { return -1; }
  if (p.window == 0) { return 0; }
  if (side.isKeys) { return keyPositions[side.firstPosition + index]; }
  return queryPositions[side.firstPosition + index];
}

// Whether the query sees the key, for a position on this side and four on the other.
fn meets(side: Side, position: i32, others: vec4i) -> vec4<bool> {
  let now = select(vec4i(position), others, side.isKeys);
  let then = select(others, vec4i(position), side.isKeys);
  // Without a sign, the age of a later key is huge, and that of a hidden one is over `now`.
  let span = max(min(now, vec4i(max(p.window, 1) - 1)) + 1, vec4i());
  return vec4u(now - then) < vec4u(span);
}
