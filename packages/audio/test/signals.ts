import { concat, SAMPLE_RATE } from '@dyad/audio';
import { seeded } from '@dyad/testing';

const gain = (decibels: number) => 10 ** (decibels / 20);

export function generate(length: number, sample: (i: number) => number) {
  return new Float32Array(length).map((_, i) => sample(i));
}

export function tone(hz: number, seconds: number, rate = SAMPLE_RATE) {
  return generate(seconds * rate, (i) => 0.5 * Math.sin((2 * Math.PI * hz * i) / rate));
}

export function noise(length: number, seed = 1) {
  const random = seeded(seed);
  return generate(length, () => random() - 0.5);
}

/** The signal of `python/fixtures/audio.py`. */
export function referenceSignal(length: number) {
  return generate(length, (i) => ((i * i * 7919 + i * 104729) % 2003) / 2003 - 0.5);
}

/** The sum of signals, each at a gain in decibels. */
export function mix(...parts: [Float32Array, number][]) {
  const sum = new Float32Array(parts[0][0].length);
  for (const [samples, decibels] of parts) {
    const scale = gain(decibels);
    for (let i = 0; i < sum.length; i++) sum[i] += samples[i] * scale;
  }
  return sum;
}

/**
 * A stand-in for speech during the given spans of seconds: four syllables a second of harmonics
 * within `band`, on a pitch that wanders around `hz`.
 */
export function voice(hz: number, seconds: number, spans: number[][], band = [0, 6000]) {
  let phase = 0;
  return generate(seconds * SAMPLE_RATE, (i) => {
    const time = i / SAMPLE_RATE;
    const span = spans.find(([start, end]) => time >= start && time < end);
    if (!span) return 0;
    const pitch = hz * 2 ** (0.2 * Math.sin(5 * time));
    const formant = 700 + 250 * Math.sin(9 * time + hz);
    phase += (2 * Math.PI * pitch) / SAMPLE_RATE;
    let sum = 0;
    for (let k = Math.floor(band[0] / pitch) + 1; k * pitch < band[1]; k++) {
      sum += Math.sin(k * phase) * (1 / k + 0.5 / (1 + ((k * pitch - formant) / 150) ** 2));
    }
    return 0.1 * sum * Math.abs(Math.sin(4 * Math.PI * (time - span[0])));
  });
}

/** Cuts a signal into chunks whose sizes repeat `sizes`. */
export function cut(samples: Float32Array, sizes: number[]) {
  const chunks = [];
  for (let at = 0; at < samples.length; at += chunks[chunks.length - 1].length) {
    chunks.push(samples.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}

export const delayed = (samples: Float32Array, by: number) =>
  concat([new Float32Array(by), samples.subarray(0, -by)]);

/** The energy of the difference relative to that of `expected`, in decibels. NaN stays NaN. */
export function errorLevel(actual: Float32Array, expected: Float32Array) {
  let error = 0;
  let energy = 0;
  for (let i = 0; i < expected.length; i++) {
    error += (actual[i] - expected[i]) ** 2;
    energy += expected[i] ** 2;
  }
  return 10 * Math.log10(error / energy);
}
