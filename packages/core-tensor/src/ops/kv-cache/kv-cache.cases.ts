import { concat, KvCache, slice } from '@dyad/core-tensor';
import { constants, ints, range, type Case } from '@dyad/core-tensor/testing';
import { attends } from '../attention/attention.cases.js';

const [TOKENS, WINDOW, HEADS, HEAD_DIM] = [21, 5, 2, 6];
const shape = [2, TOKENS, HEADS * HEAD_DIM];
const positions = ints([TOKENS], (i) => 1000 + i);

const { reference } = attends('', {
  batch: 2,
  queries: TOKENS,
  keys: TOKENS,
  heads: HEADS,
  headDim: HEAD_DIM,
  window: WINDOW,
  positions: { queryPositions: positions, keyPositions: positions },
});

export const cases: Case[] = [1, 3].map((step) => ({
  name: `a ring filled ${step} at a time equals one windowed pass`,
  inputs: { q: constants(shape), k: constants(shape), v: constants(shape), positions },
  shape,
  run({ q, k, v, positions }) {
    const cache = new KvCache(q.device, { batch: 2, capacity: WINDOW + step - 1, width: shape[2] });
    const outputs = range(TOKENS / step).map((i) => {
      const [query, key, value] = [q, k, v].map((x) => slice(x, 1, i * step, (i + 1) * step));
      const queryPositions = slice(positions, 0, i * step, (i + 1) * step);
      cache.append(key, value, queryPositions);
      return cache.attend(query, { heads: HEADS, queryPositions, window: WINDOW });
    });
    cache.dispose();
    return concat(outputs, 1);
  },
  reference: ({ positions, ...rest }) =>
    reference({ ...rest, queryPositions: positions, keyPositions: positions }),
}));
