import { PEAK_RATE } from '../recording.js';

/** Quieter than this, a channel is drawn as the near silence that it is. */
const QUIET = 0.1;

/** The heights, from 0 to 1, of `count` bars over `seconds` from `start`. Those past the end are left out. */
export function barsOf(peaks: number[], start: number, seconds: number, count: number): number[] {
  const [first, width] = [start * PEAK_RATE, (seconds * PEAK_RATE) / count];
  const bars: number[] = [];
  for (let bar = 0; bar < count && first + bar * width < peaks.length; bar++) {
    const from = Math.floor(first + bar * width + 1e-6);
    const to = Math.max(from + 1, Math.floor(first + (bar + 1) * width + 1e-6));
    bars.push(Math.max(0, ...peaks.slice(from, to)));
  }
  const loudest = Math.max(QUIET, ...bars);
  return bars.map((peak) => (peak / loudest) ** 0.7);
}
