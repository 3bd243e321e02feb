// What a shader loads and stores at a time: four floats where its sizes allow, and otherwise one.

override quads: u32;

// #if quads
alias Floats = vec4f;
const WIDTH = 4u;
// #else
alias Floats = f32;
const WIDTH = 1u;
// #endif

fn sumOf(values: Floats) -> f32 {
  // #if quads
  return values.x + values.y + values.z + values.w;
  // #else
  return values;
  // #endif
}

// sum + dot(a, b), as one chain of multiply-adds.
fn addDot(sum: f32, a: Floats, b: Floats) -> f32 {
  // #if quads
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
  // #else
  return fma(a, b, sum);
  // #endif
}

// The inverse of `vec4f(floats)`.
fn floatsOf(quad: vec4f) -> Floats {
  // #if quads
  return quad;
  // #else
  return quad.x;
  // #endif
}
