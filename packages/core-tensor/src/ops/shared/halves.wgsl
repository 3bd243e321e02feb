// 16-bit floats, two to a word, without the feature `shader-f16`.

// The indices of `PRECISIONS`.
const F32 = 0u;
const F16 = 1u;
const BF16 = 2u;

const LARGEST_HALF = 65504.0;

fn widen(format: u32, word: u32) -> vec2f {
  if (format == F16) { return unpack2x16float(word); }
  return bitcast<vec2f>(vec2u(word << 16, word & 0xffff0000));
}

// Element `index` of an array of halves, from the word that holds it.
fn halfOf(format: u32, word: u32, index: u32) -> f32 {
  return widen(format, word >> (index % 2 * 16)).x;
}

// Drops the low bits, rounding to the nearest and ties to even.
fn roundOff(bits: vec2u, dropped: u32) -> vec2u {
  let by = vec2u(dropped);
  return (bits + ((1u << (dropped - 1)) - 1) + ((bits >> by) & vec2u(1))) >> by;
}

// `pack2x16float` may round either way, and differs between GPUs.
fn narrow(format: u32, pair: vec2f) -> u32 {
  let bits = bitcast<vec2u>(pair);
  var halves = roundOff(bits, 16);
  if (format == F16) {
    let size = abs(pair);
    let normal = roundOff(bitcast<vec2u>(size) - (112u << 23), 13);
    let subnormal = vec2u(round(size * 0x1p24f));
    let signs = (bits >> vec2u(16)) & vec2u(0x8000);
    halves = select(normal, subnormal, size < vec2f(0x1p-14f)) | signs;
  }
  return halves.x | (halves.y << 16);
}

// Also true of infinities and NaN, which WGSL's comparisons need not handle.
fn exceeds(x: f32, limit: f32) -> bool {
  return (bitcast<u32>(x) & 0x7fffffff) > bitcast<u32>(limit);
}
