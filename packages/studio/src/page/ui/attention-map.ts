import type { Attention } from '../take.js';

/** RGB, from no attention to the most. */
const RAMP = [
  [21, 22, 29],
  [38, 70, 110],
  [190, 84, 70],
  [245, 165, 80],
  [255, 244, 205],
];

/**
 * [size, size] DyaPlex's Figure 5 for the steps from `first`: a row for each frame of motion, and a
 * column for each frame of speech. It is the mean over blocks, unless one is given.
 */
export function attentionMap(
  steps: readonly Attention[],
  first: number,
  size: number,
  block?: number,
): Float32Array {
  const map = new Float32Array(size * size);
  steps.slice(first, first + size).forEach(({ blocks, window, weights }, row) => {
    const [from, count] = block === undefined ? [0, blocks] : [block, 1];
    for (let one = from; one < from + count; one++) {
      for (let age = 0; age < window && age <= row; age++)
        map[row * size + row - age] += weights[one * window + age] / count;
    }
  });
  return map;
}

/** RGBA. The top few weights share the brightest colour, or a first frame, which is 1, would dim all. */
export function colourMap(map: Float32Array): Uint8ClampedArray<ArrayBuffer> {
  const heard = map.filter((weight) => weight > 0).sort();
  const brightest = heard.at(Math.floor(0.98 * heard.length)) ?? 1;
  const bytes = new Uint8ClampedArray(4 * map.length).fill(255);
  map.forEach((weight, pixel) => {
    const place = (RAMP.length - 1) * Math.min(1, weight / brightest) ** 0.75;
    const [low, high] = [RAMP[Math.floor(place)], RAMP[Math.ceil(place)]];
    for (let c = 0; c < 3; c++) bytes[4 * pixel + c] = low[c] + (place % 1) * (high[c] - low[c]);
  });
  return bytes;
}
