// Updates the parameter `out` and both moments in place. A `maxNorm` of 0 never clips.
// One thread per `Floats`.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl
// #include ../shared/math.wgsl
// #include ../shared/faults.wgsl

struct Params {
  size: u32,
  maxNorm: f32,
  shrink: f32,
  meanRate: f32,
  varianceRate: f32,
  stepSize: f32,
  deviationScale: f32,
  epsilon: f32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> gradient: array<Floats>;
@group(0) @binding(2) var<storage> norm: array<f32>;
@group(0) @binding(3) var<storage, read_write> mean: array<Floats>;
@group(0) @binding(4) var<storage, read_write> variance: array<Floats>;
@group(0) @binding(5) var<storage, read_write> out: array<Floats>;
@group(0) @binding(6) var<storage, read_write> fault: atomic<u32>;

fn approach(moment: Floats, goal: Floats, rate: f32) -> Floats {
  return moment + (goal - moment) * rate;
}

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  if (i >= p.size) { return; }
  if (!isFinite(norm[0])) {
    atomicStore(&fault, FAULT_GRADIENT);
    return;
  }
  let g = gradient[i] * select(1.0, min(1.0, p.maxNorm / (norm[0] + 1e-6)), p.maxNorm > 0);
  let m = approach(mean[i], g, p.meanRate);
  let v = approach(variance[i], g * g, p.varianceRate);
  mean[i] = m;
  variance[i] = v;
  out[i] = out[i] * p.shrink - p.stepSize * m / (sqrt(v) * p.deviationScale + p.epsilon);
}
