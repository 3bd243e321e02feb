// Reads packed weights.

// #include layout.wgsl

// `QUANTISED` again, as `#if` must have it: floats bind no grids.
override quantised: u32;

@group(0) @binding(1) var<storage> words: array<vec4u>;
// #if quantised
@group(0) @binding(2) var<storage> grids: array<u32>;
// #endif

struct Vector {
  bits: vec4u,
  // (low, step)
  grid: vec2f,
}

fn vectorAt(index: u32) -> Vector {
  // #if quantised
  return Vector(words[index], widen(BF16, grids[index / VECTORS]));
  // #else
  return Vector(words[index], vec2f());
  // #endif
}

// Quad n before its grid is applied: the levels, or the floats themselves.
fn levelsOf(vector: Vector, n: u32) -> vec4f {
  if (QUANTISED) { return vec4f((vector.bits >> vec4u(BITS * n)) & vec4u(TOP)); }
  if (format == F32) { return bitcast<vec4f>(vector.bits); }
  let pair = select(vector.bits.xy, vector.bits.zw, n == 1);
  return vec4f(widen(format, pair.x), widen(format, pair.y));
}

fn quadOf(vector: Vector, n: u32) -> vec4f {
  if (QUANTISED) { return vector.grid.x + vector.grid.y * levelsOf(vector, n); }
  return levelsOf(vector, n);
}
