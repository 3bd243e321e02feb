// A few frames of a causal convolution, with all that surrounds it, in one dispatch. The input is
// the `reach` frames at `offset` of `past`, then x [batch, time, channels] with each frame repeated
// `upsample` times. Its last `reach` frames go to `next`. One team per four outputs of a frame.

// #include ../shared/floats.wgsl
// #include ../shared/rows.wgsl

override taps: u32;

struct Params {
  batch: u32,
  time: u32,
  channels: u32,
  frames: u32,
  outputs: u32,
  stride: u32,
  dilation: u32,
  reach: u32,
  offset: u32,
  upsample: u32,
  reluBefore: u32,
  reluAfter: u32,
  hasBias: u32,
  hasResidual: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage> weight: array<Floats>;
@group(0) @binding(3) var<storage> bias: array<f32>;
@group(0) @binding(4) var<storage> residual: array<f32>;
@group(0) @binding(5) var<storage> past: array<f32>;
@group(0) @binding(6) var<storage, read_write> next: array<f32>;
@group(0) @binding(7) var<storage, read_write> out: array<f32>;

fn rectified(value: f32, wanted: u32) -> f32 {
  return select(value, 0.0, wanted == 1 && value < 0);
}

fn inputAt(batch: u32, t: u32, channel: u32) -> f32 {
  if (t < p.reach) { return past[p.offset + (batch * p.reach + t) * p.channels + channel]; }
  let frame = batch * p.time + (t - p.reach) / p.upsample;
  return rectified(x[frame * p.channels + channel], p.reluBefore);
}

fn remember(grid: Grid, lane: u32) {
  let threads = grid.groups.x * grid.groups.y * GROUP;
  for (var i = groupIndex(grid) * GROUP + lane; i < p.batch * p.reach * p.channels; i += threads) {
    let frame = i / p.channels;
    let t = p.time * p.upsample + frame % p.reach;
    next[p.offset + i] = inputAt(frame / p.reach, t, i % p.channels);
  }
}

@compute @workgroup_size(GROUP)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  remember(grid, lane);
  let frames = p.batch * p.frames;
  let width = p.channels * taps / WIDTH;
  let row = rowOf(grid, lane, frames * ceilDiv(p.outputs, 4), width);
  // Frames vary fastest, so that teams which share weights run together.
  let frame = row.index % frames;
  let outputs = row.index / frames * 4 + vec4u(0, 1, 2, 3);
  let starts = min(outputs, vec4u(p.outputs - 1)) * width;
  let batch = frame / p.frames;
  let earliest = frame % p.frames * p.stride;

  var sums = vec4f();
  for (var i = row.first; i < row.end; i += team) {
    var inputs = vec4f();
    // #unroll
    for (var n = 0u; n < 4; n++) {
      let column = i * WIDTH + n;
      let t = earliest + column % taps * p.dilation;
      if (n < WIDTH) { inputs[n] = inputAt(batch, t, column / taps); }
    }
    // #unroll
    for (var n = 0u; n < 4; n++) {
      sums[n] = addDot(sums[n], floatsOf(inputs), weight[starts[n] + i]);
    }
  }
  sums = teamSum(lane, sums);

  for (var n = row.first; n < 4 && outputs[n] < p.outputs; n += team) {
    let at = frame * p.outputs + outputs[n];
    var value = sums[n];
    if (p.hasBias == 1) { value += bias[outputs[n]]; }
    value = rectified(value, p.reluAfter);
    if (p.hasResidual == 1) { value += residual[at]; }
    out[at] = value;
  }
}
