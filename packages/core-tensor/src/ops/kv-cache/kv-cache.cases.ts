import { concat, KvCache, slice, type FloatPrecision } from '@dyad/core-tensor';
import { constants, ints, range, type Case } from '@dyad/core-tensor/testing';
import { f16round } from '@petamoriken/float16';
import { attends } from '../attention/attention.cases.js';

/** To eight significant bits. */
function bf16round(value: number): number {
  const unit = 2 ** (Math.floor(Math.log2(Math.abs(value))) - 7);
  return Math.round(value / unit) * unit;
}

const ROUNDINGS = { f32: Math.fround, f16: f16round, bf16: bf16round };

interface Setting {
  step: number;
  tokens?: number;
  window?: number;
  heads?: number;
  keyHeads?: number;
  headDim?: number;
}

function ring(precision: FloatPrecision, setting: Setting): Case {
  const { step, tokens = 21, window = 5, heads = 2, keyHeads = heads, headDim = 6 } = setting;
  const shape = [2, tokens, heads * headDim];
  const width = keyHeads * headDim;
  const stored = constants([2, tokens, width]);
  const positions = ints([tokens], (i) => 1000 + i);
  const { reference } = attends('', {
    ...{ batch: 2, queries: tokens, keys: tokens, heads, keyHeads, headDim, window },
    positions: { queryPositions: positions, keyPositions: positions },
  });
  const rounded = (values: number[]): number[] =>
    values.map((value) => ROUNDINGS[precision](value));
  return {
    name: `a ring of ${precision} heads of ${headDim}, filled ${step} at a time, equals one windowed pass`,
    inputs: { q: constants(shape), k: stored, v: stored, positions },
    shape,
    run({ q, k, v, positions }) {
      const cache = new KvCache(q.device, {
        batch: 2,
        capacity: window + step - 1,
        width,
        precision,
      });
      const outputs = range(tokens / step).map((i) => {
        const [query, key, value] = [q, k, v].map((x) => slice(x, 1, i * step, (i + 1) * step));
        const queryPositions = slice(positions, 0, i * step, (i + 1) * step);
        cache.append(key, value, queryPositions);
        return cache.attend(query, { heads, queryPositions, window });
      });
      cache.dispose();
      return concat(outputs, 1);
    },
    reference: ({ q, k, v, positions }) =>
      reference({
        q,
        k: rounded(k),
        v: rounded(v),
        queryPositions: positions,
        keyPositions: positions,
      }),
  };
}

// Up to 3 queries take the decoding kernels (on WebGPU, with heads of whole vectors), and 35 the tiled ones.
export const cases: Case[] = [
  ring('f32', { step: 1 }),
  ring('f32', { step: 3 }),
  ring('f16', { step: 1, tokens: 9, keyHeads: 1 }),
  ring('bf16', { step: 3, tokens: 75, window: 70, headDim: 34 }),
  ring('f16', { step: 3, tokens: 9, headDim: 5 }),
  ring('f16', { step: 1, tokens: 4, window: 300, headDim: 64 }),
  ring('bf16', { step: 6, tokens: 48, window: 35, keyHeads: 1, headDim: 24 }),
  ring('f16', { step: 35, tokens: 105, window: 40, headDim: 5 }),
  ring('bf16', { step: 35, tokens: 70, heads: 1, headDim: 6 }),
  ring('f16', { step: 35, tokens: 70, window: 40, heads: 1, headDim: 16 }),
];
