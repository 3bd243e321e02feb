import { attention } from '@dyad/core-tensor';
import {
  constants,
  floats,
  ints,
  range,
  total,
  type Input,
  type Case,
} from '@dyad/core-tensor/testing';

interface Setting {
  queries: number;
  keys: number;
  batch?: number;
  heads?: number;
  keyHeads?: number;
  headDim?: number;
  positions?: { queryPositions: Input; keyPositions: Input };
  window?: number;
  scale?: number;
}

export function attends(name: string, setting: Setting): Case {
  const { queries, keys, batch = 1, heads = 2, keyHeads = heads, headDim = 8 } = setting;
  const { positions, window, scale } = setting;
  const shape = [batch, queries, heads * headDim];
  const stored = floats([batch, keys, keyHeads * headDim]);
  return {
    name: `${name}, ${queries} queries`,
    inputs: { q: floats(shape), k: stored, v: stored, ...positions },
    shape,
    run: ({ q, k, v, ...rest }) => attention(q, k, v, { heads, window, scale, ...rest }),
    reference: ({ q, k, v, queryPositions, keyPositions }) =>
      range(batch * queries * heads).flatMap((index) => {
        const row = Math.floor(index / heads);
        const keyHead = Math.floor((index % heads) / (heads / keyHeads));
        const seen = range(keys)
          .map((j) => Math.floor(row / queries) * keys + j)
          .filter((key) => {
            if (!positions) return true;
            const now = queryPositions[row % queryPositions.length];
            const then = keyPositions[key % keyPositions.length];
            return then >= 0 && then <= now && then > now - (window ?? Infinity);
          })
          .map((key) => (key * keyHeads + keyHead) * headDim);
        const scores = seen.map(
          (key) =>
            total(headDim, (d) => q[index * headDim + d] * k[key + d]) * (scale ?? headDim ** -0.5),
        );
        const largest = Math.max(...scores);
        const weights = scores.map((score) => Math.exp(score - largest));
        const denominator = total(seen.length, (j) => weights[j]);
        return range(headDim).map((d) =>
          total(seen.length, (j) => (weights[j] / denominator) * v[seen[j] + d]),
        );
      }),
  };
}

/** The queries are the last of the keys. */
const causal = (queries: number, keys: number) => ({
  queries,
  keys,
  positions: {
    queryPositions: ints([queries], (i) => keys - queries + i),
    keyPositions: ints([keys], (i) => i),
  },
});

// Three queries take the decoding kernels, and 67 the tiled ones.
const eachWay = [3, 67].flatMap((queries) => [
  attends('unmasked', { queries, keys: 5, batch: 2 }),
  attends('causal', causal(queries, 67)),
  attends('windowed, with whole tiles hidden', { ...causal(queries, 197), window: 9 }),
  attends('grouped', { ...causal(queries, 70), heads: 6, keyHeads: 2, batch: 2, window: 20 }),
  attends('keys in several splits', { ...causal(queries, 531), heads: 1, headDim: 12 }),
  attends('heads of 5', { queries, keys: 33, headDim: 5 }),
  attends('heads of 32', { ...causal(queries, 129), headDim: 32, heads: 1 }),
  attends('heads of 256', { queries, keys: 9, headDim: 256, heads: 1 }),
  { ...attends('scores in the hundreds', { queries, keys: 130, scale: 60 }), tolerance: 1e-3 },
  attends('shuffled and hidden keys, and queries that see none', {
    queries,
    keys: 131,
    batch: 2,
    window: 12,
    positions: {
      queryPositions: ints([2, queries], (i, random) => [-1, 500][i] ?? 50 * random),
      keyPositions: ints([2, 131], (i, random) => (i < 70 ? -1 : 60 * random - 10)),
    },
  }),
  attends('positions near the largest int32', {
    queries,
    keys: 70,
    window: 30,
    positions: {
      queryPositions: ints([queries], (i) => 2 ** 31 - 1 - i),
      keyPositions: ints([70], (i) => (i % 7 ? 2 ** 31 - 1 - i : -1)),
    },
  }),
]);

export const cases: Case[] = [
  ...eachWay,
  attends('the most that WASM decodes', { ...causal(11, 140), headDim: 20, window: 100 }),
  attends('enough heads for a thread to hold several rows', {
    queries: 35,
    keys: 6,
    batch: 16,
    heads: 8,
    headDim: 16,
    window: 20,
    positions: { queryPositions: ints([35], (i) => i), keyPositions: ints([6], (i) => 5 * i) },
  }),
];

// So many keys that a split on WASM is more than one tile. Only the values are checked, as that is quick.
const long = attends('a long past', { ...causal(1, 2601), heads: 1 });
const stored = constants(long.inputs.k.shape);
cases.push({ ...long, inputs: { ...long.inputs, q: constants(long.shape), k: stored, v: stored } });
