// The activations and their slopes. `kind` is the number in activation.ts.

// #include ../shared/math.wgsl

override kind: u32;

const RELU = 0u;
const SIGMOID = 1u;
const SILU = 2u;
const TANH = 3u;
const GELU = 4u;
const ELU = 5u;

fn normalDensity(x: f32) -> f32 {
  let near = min(abs(x), 20.0);
  return 0.39894228 * decay(-0.5 * near * near);
}

// The normal distribution function (Abramowitz and Stegun, 26.2.17).
fn normalCdf(x: f32) -> f32 {
  let t = 1 / (1 + 0.2316419 * abs(x));
  let high = 1.781477937 + t * (-1.821255978 + t * 1.330274429);
  let series = 0.31938153 + t * (-0.356563782 + t * high);
  let tail = normalDensity(x) * t * series;
  return select(1 - tail, tail, x < 0);
}

fn value(x: f32) -> f32 {
  switch kind {
    case RELU: { return select(x, 0.0, x < 0); }
    case SIGMOID: { return sigmoid(x); }
    case SILU: { return x * sigmoid(x); }
    // The built-in tanh overflows on some drivers.
    case TANH: { return 2 * sigmoid(2 * x) - 1; }
    case GELU: { return x * normalCdf(x); }
    case ELU: { return select(x, decay(min(x, 0)) - 1, x < 0); }
    default: { return sqrt(x); }
  }
}

fn slope(x: f32) -> f32 {
  let y = value(x);
  switch kind {
    case RELU: { return f32(x > 0); }
    case SIGMOID: { return y * (1 - y); }
    case SILU: { return siluSlope(x); }
    case TANH: { return 1 - y * y; }
    case GELU: { return normalCdf(x) + x * normalDensity(x); }
    case ELU: { return decay(min(x, 0)); }
    default: { return 0.5 / y; }
  }
}
