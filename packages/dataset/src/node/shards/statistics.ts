// A track's statistics, gathered one conversation at a time in memory that does not grow.
import * as z from 'zod';
import type { TrackStatistics } from './manifest.js';

const numbers = z.array(z.number());

/** Each field has an entry for each column. */
export const tallySchema = z.object({
  count: numbers,
  mean: numbers,
  /** Of the distances from the mean. */
  squares: numbers,
  /** How many values lie in each bin, where quantiles are wanted. */
  bins: z.array(z.record(z.string(), z.number())).optional(),
});

export type Tally = z.infer<typeof tallySchema>;

/** A bin is named by its edge nearer to zero, and spans at most a 256th of that. */
const BIN_MASK = -1 << 15;

/** Of `values` [rows, width], passing over NaN. */
export function tallyOf(values: Float32Array, width: number, withBins = false): Tally {
  const [count, mean, squares] = [0, 1, 2].map(() => new Float64Array(width));
  for (let row = 0; row < values.length; row += width) {
    for (let column = 0; column < width; column++) {
      const distance = values[row + column] - mean[column];
      if (Number.isNaN(distance)) continue;
      mean[column] += distance / ++count[column];
      squares[column] += distance * (values[row + column] - mean[column]);
    }
  }
  const tally: Tally = { count: [...count], mean: [...mean], squares: [...squares] };
  if (!withBins) return tally;

  const bins = Array.from({ length: width }, (): Record<string, number> => ({}));
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
  new Float32Array(bits.map((x) => x & BIN_MASK).buffer).forEach((edge, i) => {
    if (!Number.isNaN(values[i])) bins[i % width][edge] = (bins[i % width][edge] ?? 0) + 1;
  });
  return { ...tally, bins };
}

/** Adds `more` to `total`, by Chan's formula, and returns it. */
export function addTally(total: Tally | undefined, more: Tally): Tally {
  if (!total) return more;
  more.count.forEach((count, column) => {
    if (count === 0) return;
    const share = count / (total.count[column] + count);
    const distance = more.mean[column] - total.mean[column];
    total.squares[column] += more.squares[column] + distance ** 2 * total.count[column] * share;
    total.mean[column] += distance * share;
    total.count[column] += count;
  });
  total.bins?.forEach((bins, column) => {
    for (const [edge, count] of Object.entries(more.bins?.[column] ?? {}))
      bins[edge] = (bins[edge] ?? 0) + count;
  });
  return total;
}

export function summarise(
  { count, mean, squares, bins }: Tally,
  buckets?: number,
): TrackStatistics {
  const deviation = squares.map((sum, column) => Math.sqrt(sum / (count[column] || 1)));
  if (!bins || !buckets || count.includes(0)) return { count, mean, deviation };
  const thresholds = bins.map((column, i) => quantiles(column, count[i], buckets));
  return { count, mean, deviation, thresholds };
}

function quantiles(bins: Record<string, number>, count: number, buckets: number): number[] {
  const edges = Object.keys(bins).map(Number);
  const found: number[] = [];
  let passed = 0;
  for (const edge of edges.sort((a, b) => a - b)) {
    passed += bins[edge];
    while (Math.floor(((found.length + 1) * count) / buckets) < passed) found.push(topOf(edge));
  }
  return found;
}

/** The largest value of a bin. Values that are tied at a quantile then stay below it, as in a sort. */
function topOf(edge: number): number {
  if (edge <= 0) return edge;
  const value = Float32Array.of(edge);
  new Int32Array(value.buffer)[0] |= ~BIN_MASK;
  return value[0];
}
