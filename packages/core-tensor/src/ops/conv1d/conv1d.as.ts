import { at, clear } from '../shared/simd.as';

/**
 * @kernel x [batch, time, channels] -> the patches [batch, frames, channels, taps]
 * @parallel items: batch * frames, work: 10 * batch * frames * channels * taps
 */
export function unfold(
  x: usize,
  out: usize,
  batch: i32,
  time: i32,
  channels: i32,
  frames: i32,
  taps: i32,
  stride: i32,
  dilation: i32,
  left: i32,
  from: i32,
  to: i32,
): void {
  for (let row = from; row < to; row++) {
    for (let tap = 0; tap < taps; tap++) {
      const t = (row % frames) * stride + tap * dilation - left;
      const patch = at(out, row * channels * taps + tap);
      const source = at(x, ((row / frames) * time + t) * channels);
      const inside = t >= 0 && t < time;
      for (let c = 0; c < channels; c++)
        store<f32>(at(patch, c * taps), inside ? load<f32>(at(source, c)) : 0);
    }
  }
}

/**
 * @kernel The transpose of `unfold`: adds each patch of `dy` to the frames that it came from.
 * @parallel items: batch, work: 12 * batch * frames * channels * taps
 */
export function fold(
  dy: usize,
  out: usize,
  batch: i32,
  time: i32,
  channels: i32,
  frames: i32,
  taps: i32,
  stride: i32,
  dilation: i32,
  left: i32,
  from: i32,
  to: i32,
): void {
  clear(at(out, from * time * channels), (to - from) * time * channels);
  for (let row = from * frames; row < to * frames; row++) {
    for (let tap = 0; tap < taps; tap++) {
      const t = (row % frames) * stride + tap * dilation - left;
      if (t < 0 || t >= time) continue;
      const patch = at(dy, row * channels * taps + tap);
      const frame = at(out, ((row / frames) * time + t) * channels);
      for (let c = 0; c < channels; c++) {
        store<f32>(at(frame, c), load<f32>(at(frame, c)) + load<f32>(at(patch, c * taps)));
      }
    }
  }
}
