// For a shader that has `fault` and `shared/halves.wgsl`.

// #include ../shared/faults.wgsl

// Two values as a cache of 16 bits holds them.
fn narrowed(format: u32, pair: vec2f) -> u32 {
  if (format == F16 && (exceeds(pair.x, LARGEST_HALF) || exceeds(pair.y, LARGEST_HALF))) {
    atomicStore(&fault, FAULT_HALF);
  }
  return narrow(format, pair);
}
