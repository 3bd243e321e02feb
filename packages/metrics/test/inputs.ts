// The inputs of python/fixtures/metrics.py.
import { babble, noise } from '@dyad/testing';

export { default as reference } from './fixtures/reference.json' with { type: 'json' };

export const matrix = (rows) => ({ data: rows.flat(), shape: [rows.length, rows[0].length] });
export const random = (seed, frames, width) => ({
  data: noise(seed, frames * width),
  shape: [frames, width],
});
export const mapped = (frames, change) => ({ ...frames, data: frames.data.map(change) });
const widthOf = ({ data, shape }) => data.length / shape[0];

/** The given frames, in the given order. */
export function pick(frames, indices) {
  const width = widthOf(frames);
  const data = Float64Array.from(
    { length: indices.length * width },
    (_, i) => frames.data[indices[Math.floor(i / width)] * width + (i % width)],
  );
  return { data, shape: [indices.length, ...frames.shape.slice(1)] };
}

export const range = (start, end) => Array.from({ length: end - start }, (_, i) => start + i);
export const cut = (frames, start, end) => pick(frames, range(start, end));

/** The frames from `start` to `end` marked invalid, and filled with what trackers leave there. */
export function spoilt(frames, start, end) {
  const width = widthOf(frames);
  const lost = (frame) => frame >= start && frame < end;
  return {
    ...mapped(frames, (value, i) => (lost(Math.floor(i / width)) ? [8e13, NaN][i % 2] : value)),
    valid: range(0, frames.shape[0]).map((frame) => !lost(frame)),
  };
}

export function person(seed, frames, fps = 25) {
  const dials = noise(seed, 72 * 9).map((value) => value + 0.5);
  const data = Float64Array.from({ length: frames * 72 }, (_, i) => {
    const [time, column] = [Math.floor(i / 72) / fps, i % 72];
    const joint = Math.floor(column / 3);
    let value = [0.1 * ((joint % 3) - 1), joint === 10 || joint === 11 ? 0 : 0.9 + joint / 30, 0][
      column % 3
    ];
    for (let at = column * 9; at < column * 9 + 9; at += 3) {
      value +=
        0.03 * dials[at] * Math.sin(2 * Math.PI * (2 * dials[at + 1] * time + dials[at + 2]));
    }
    return value;
  });
  return { data, shape: [frames, 24, 3] };
}

export function conversation(i, seconds = 4 + (i % 3)) {
  const [partner, real, motion, shuffled] = [100, 200, 300, 400].map((start) =>
    person(start + i, 25 * seconds),
  );
  return {
    name: `clip ${i}`,
    partner,
    reference: real,
    audio: { samples: babble(i, seconds, 24_000), sampleRate: 24_000 },
    systems: [{ name: 'ours', motion, shuffled }],
  };
}
