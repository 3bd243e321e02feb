import { storeTransposed } from '../matmul/panels.as';
import { at, clear, get } from '../shared/simd.as';

/**
 * @kernel x [batch, time, channels] -> the patches [batch, frames, channels, taps]
 * @parallel items: batch * frames, work: 5 * batch * frames * channels * taps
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
  // Four taps of four channels are turned at a time. With fewer taps, each store runs into the next
  // channel's place, so the last channels are left to the plain loop.
  const turned = (taps < 4 ? max(channels - 3, 0) : channels) & ~3;
  for (let row = from; row < to; row++) {
    const start = (row % frames) * stride - left;
    const first = at(x, ((row / frames) * time + start) * channels);
    const pitch = (<usize>dilation * channels) << 2;
    const patch = at(out, row * channels * taps);
    const plain = start >= 0 && start + (taps - 1) * dilation < time ? turned : 0;
    for (let group = 0; group < taps; group += 4) {
      const tap = max(min(group, taps - 4), 0);
      const a = first + pitch * tap;
      const b = first + pitch * min(tap + 1, taps - 1);
      const c = first + pitch * min(tap + 2, taps - 1);
      const d = first + pitch * min(tap + 3, taps - 1);
      for (let i = 0; i < plain; i += 4)
        storeTransposed(
          at(patch, i * taps + tap),
          taps,
          get(a, i),
          get(b, i),
          get(c, i),
          get(d, i),
        );
    }
    for (let tap = 0; tap < taps; tap++) {
      const t = start + tap * dilation;
      const inside = t >= 0 && t < time;
      for (let i = plain; i < channels; i++)
        store<f32>(at(patch, i * taps + tap), inside ? load<f32>(at(first + pitch * tap, i)) : 0);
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
