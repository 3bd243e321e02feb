// Integrated loudness after ITU-R BS.1770, with the filters of pyloudnorm, which PersonaPlex uses.
import { SAMPLE_RATE } from '@dyad/audio';

const BLOCK = 0.4 * SAMPLE_RATE;
const HOP = BLOCK / 4;
const ABSOLUTE_GATE = -70;
const RELATIVE_GATE = -10;

/** The coefficients of the input and of the output, newest first. */
type Biquad = [b: number[], a: number[]];

function angleOf(hertz: number, quality: number): { cos: number; alpha: number } {
  const angle = (2 * Math.PI * hertz) / SAMPLE_RATE;
  return { cos: Math.cos(angle), alpha: Math.sin(angle) / (2 * quality) };
}

function highShelf(hertz: number, quality: number, decibels: number): Biquad {
  const { cos, alpha } = angleOf(hertz, quality);
  const gain = 10 ** (decibels / 40);
  const [more, less, slope] = [gain + 1, gain - 1, 2 * Math.sqrt(gain) * alpha];
  const b = [more + less * cos + slope, -2 * (less + more * cos), more + less * cos - slope];
  const a = [more - less * cos + slope, 2 * (less - more * cos), more - less * cos - slope];
  return [b.map((value) => gain * value), a];
}

function highPass(hertz: number, quality: number): Biquad {
  const { cos, alpha } = angleOf(hertz, quality);
  return [[1, -2, 1].map((value) => (value * (1 + cos)) / 2), [1 + alpha, -2 * cos, 1 - alpha]];
}

function filter(samples: Float64Array, [b, a]: Biquad): Float64Array {
  let [x1, x2, y1, y2] = [0, 0, 0, 0];
  return samples.map((x) => {
    const y = (b[0] * x + b[1] * x1 + b[2] * x2 - a[1] * y1 - a[2] * y2) / a[0];
    [x1, x2, y1, y2] = [x, x1, y, y1];
    return y;
  });
}

const lufs = (power: number): number => -0.691 + 10 * Math.log10(power);
const mean = (values: number[]): number => values.reduce((a, b) => a + b, 0) / values.length;

/** In LUFS, of mono samples at 24 kHz. It is NaN for a clip that is silent or under 0.4 s. */
export function loudness(samples: Float32Array): number {
  const kWeighting = [highShelf(1500, Math.SQRT1_2, 4), highPass(38, 0.5)];
  const weighted = kWeighting.reduce(filter, Float64Array.from(samples));
  const length = samples.length < BLOCK ? 0 : Math.round((samples.length - BLOCK) / HOP) + 1;
  const audible = Array.from({ length }, (_, i) => weighted.subarray(i * HOP, i * HOP + BLOCK))
    .map((block) => block.reduce((sum, x) => sum + x * x, 0) / BLOCK)
    .filter((power) => lufs(power) > ABSOLUTE_GATE);
  const gate = lufs(mean(audible)) + RELATIVE_GATE;
  return lufs(mean(audible.filter((power) => lufs(power) > gate)));
}
