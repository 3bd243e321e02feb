import { sample, type SampleOptions } from '@dyad/core-tensor';
import { constants, ints, range, type Input, type Case } from '@dyad/core-tensor/testing';

function hash(x: number) {
  x = Math.imul(x ^ (x >>> 16), 0x7feb352d);
  x = Math.imul(x ^ (x >>> 15), 0x846ca68b);
  return (x ^ (x >>> 16)) >>> 0;
}

/** These pin each draw. `test/decoding.test.ts` checks the distribution. */
function draws(name: string, logits: Input, options: Partial<SampleOptions> = {}): Case {
  const [rows, width] = logits.shape;
  const { seed = 7, temperature = 1, topK = width, band = [0, width], firstToken = 0 } = options;
  return {
    name,
    inputs: { logits, counter: ints([1], [1_000_003]) },
    shape: [rows],
    run: ({ logits, counter }) => sample(logits, { ...options, seed, counter }),
    reference: ({ logits, counter }) =>
      range(rows).map((row) => {
        const values = logits.slice(row * width + band[0], row * width + band[1]);
        const threshold = values.toSorted((a, b) => b - a)[topK - 1] ?? -Infinity;
        const stream = hash(hash(hash(seed + 0x9e3779b9) + counter[0]) + row);
        const scores = values.map((value, i) => {
          const uniform = ((hash(stream ^ hash(firstToken + band[0] + i)) >>> 9) + 0.5) / 2 ** 23;
          return value < threshold ? -Infinity : value - temperature * Math.log(-Math.log(uniform));
        });
        return firstToken + band[0] + scores.indexOf(Math.max(...scores));
      }),
  };
}

export const cases: Case[] = [
  draws('the whole vocabulary', constants([50, 131])),
  draws('top-k at a temperature', constants([20, 261]), { topK: 5, temperature: 0.7, seed: -3 }),
  draws(
    'top-k of negative logits',
    constants([9, 33], (_, random) => -5 - random),
    { topK: 2 },
  ),
  draws(
    'ties at the k-th place stay in',
    constants([20, 9], (i) => i % 3),
    { topK: 2 },
  ),
  draws('a band', constants([9, 131]), { band: [61, 70], topK: 200 }),
  draws('the logits of one band', constants([9, 9]), { firstToken: 61 }),
  draws(
    'greedy takes the first of equals',
    constants([2, 200], (i) => i % 7),
    { temperature: 0 },
  ),
  draws('greedy below minus a billion', constants([1, 3], [-4e9, -2e9, -3e9]), { temperature: 0 }),
];
