// x [batch, time, channels] -> the patches [batch, frames, channels, taps].
// One thread per `Floats` of a patch.

// #include ../shared/floats.wgsl
// #include ../shared/grid.wgsl

override taps: u32;

struct Params {
  batch: u32,
  time: u32,
  channels: u32,
  frames: u32,
  stride: u32,
  dilation: u32,
  left: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<Floats>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  let width = p.channels * taps / WIDTH;
  if (i >= p.batch * p.frames * width) { return; }
  let row = i / width;
  let clip = row / p.frames * p.time;
  // In the left padding this wraps round, to beyond `time`.
  let first = row % p.frames * p.stride - p.left;
  var quad = vec4f();
  // #unroll
  for (var n = 0u; n < 4; n++) {
    let column = i % width * WIDTH + n;
    let t = first + column % taps * p.dilation;
    if (n < WIDTH && t < p.time) { quad[n] = x[(clip + t) * p.channels + column / taps]; }
  }
  out[i] = floatsOf(quad);
}
