// #include ../shared/floats.wgsl

// Where `exp` would overflow, its result is not used.
fn sigmoids(x: Floats) -> Floats {
  return select(1 / (1 + exp(-x)), Floats(), x < Floats(-87));
}
