// Angles are 32-bit fractions of a turn, and the sine is ours: the built-in one promises only 2^-11.

const QUARTER_TURN = 0x40000000u;

// The high word of a 64-bit product, at most 2 too low.
fn multiplyHigh(a: u32, b: u32) -> u32 {
  let middle = (((a >> 16) * (b & 0xffff)) >> 16) + (((a & 0xffff) * (b >> 16)) >> 16);
  return (a >> 16) * (b >> 16) + middle;
}

// The phase is mirrored into a quarter turn either side of 0.
fn sine(phase: u32) -> f32 {
  let near = select(phase, 2 * QUARTER_TURN - phase, phase + QUARTER_TURN >= 2 * QUARTER_TURN);
  let angle = f32(bitcast<i32>(near)) * (3.141592653589793 / 2147483648.0);
  let s = angle * angle;
  let series = -1.0 / 6 + s * (1.0 / 120 + s * (-1.0 / 5040 + s * (1.0 / 362880 - s / 39916800)));
  return angle + angle * s * series;
}

// The (cosine, sine) at a position, of a pair with these turns per position.
fn turnAt(position: i32, rate: vec2u) -> vec2f {
  let steps = bitcast<u32>(abs(position));
  let phase = steps * rate.x + multiplyHigh(steps, rate.y);
  return vec2f(sine(phase + QUARTER_TURN), sine(phase) * f32(sign(position)));
}

fn turned(pair: vec2f, turn: vec2f) -> vec2f {
  return turn.x * pair + turn.y * vec2f(-pair.y, pair.x);
}
