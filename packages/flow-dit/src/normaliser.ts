import { buffer, div, Module, mul, add, sub, type Device, type Tensor } from '@dyad/core-tensor';
import type { Track } from './tracks.js';

/** Brings each channel to about zero mean and unit deviation. */
export class Normaliser extends Module {
  /** [width] */
  readonly mean: Tensor;
  readonly scale: Tensor;

  constructor(
    device: Device,
    private readonly parts: readonly number[],
  ) {
    super();
    const width = parts.reduce((sum, part) => sum + part);
    this.mean = buffer(device.zeros([width]));
    this.scale = buffer(device.full([width], 1));
  }

  fit(sample: readonly Track[]): void {
    const width = this.mean.size;
    const [counts, sums, squares] = [0, 1, 2].map(() => new Float64Array(width));
    for (const { values } of sample) {
      values.forEach((value, i) => {
        if (Number.isNaN(value)) return;
        counts[i % width]++;
        sums[i % width] += value;
        squares[i % width] += value * value;
      });
    }
    const means = sums.map((sum, c) => sum / (counts[c] || 1));
    const deviations = squares.map((square, c) =>
      Math.sqrt(Math.max(0, square / (counts[c] || 1) - means[c] ** 2)),
    );
    let end = 0;
    const scales = this.parts.flatMap((length) => {
      const part = [...deviations.subarray(end, (end += length))];
      // The floor keeps a channel that hardly moves from being magnified into noise.
      const floor = Math.max(1e-3, part.reduce((sum, x) => sum + x) / length);
      return part.map((deviation) => Math.max(deviation, floor));
    });
    this.mean.write(means);
    this.scale.write(scales);
  }

  /** [batch, frames, width], with 0 for what is not given. */
  normalise(tracks: readonly Track[]): Tensor {
    const { device } = this.mean;
    const values = stack(device, tracks, (value) => (Number.isNaN(value) ? 0 : value));
    return mul(div(sub(values, this.mean), this.scale), givenIn(device, tracks));
  }

  restore(x: Tensor): Tensor {
    return add(mul(x, this.scale), this.mean);
  }
}

/** Tracks of one shape as [batch, frames, width]. Shaders may not be trusted with NaN, so `map` removes it. */
export function stack(
  device: Device,
  tracks: readonly Track[],
  map: (value: number) => number,
): Tensor {
  const [{ frames, width }] = tracks;
  const all = new Float32Array(tracks.length * frames * width);
  tracks.forEach(({ values }, row) => {
    for (let i = 0; i < values.length; i++) all[row * values.length + i] = map(values[i]);
  });
  return device.tensor(all, [tracks.length, frames, width]);
}

/** 1 where a value is given, otherwise 0. */
export function givenIn(device: Device, tracks: readonly Track[]): Tensor {
  return stack(device, tracks, (value) => (Number.isNaN(value) ? 0 : 1));
}
