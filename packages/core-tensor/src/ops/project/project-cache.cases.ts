// Each case is one dispatch on a device that allows it, and the separate operations on any other.
import { concat, copyInto, Initializer, KvCache, Linear, Module } from '@dyad/core-tensor';
import { Projection, RMSNorm, slice } from '@dyad/core-tensor';
import type { FloatPrecision, Precision, Tensor } from '@dyad/core-tensor';
import { constants, ints, range, tabulate, total, type Case } from '@dyad/core-tensor/testing';
import { attends } from '../attention/attention.cases.js';
import { exactly } from '../packed/packed.cases.js';

const EPSILON = 0.01;
const BASE = 500;
/** Of a cache's rounding, which the reference leaves out. */
const TOLERANCES = { f32: 1e-4, f16: 4e-3, bf16: 3e-2 };

interface Setting {
  weights: Precision;
  precision: FloatPrecision;
  inputs: number;
  heads: number;
  headDim: number;
  tokens: number;
  window: number;
}

/** Packed layers with the equal bands of `weight`, after a norm. */
class Layers extends Module {
  readonly norm: RMSNorm;
  readonly linears: Linear[];
  readonly projection: Projection;

  constructor(gain: Tensor, weight: Tensor, parts: number, precision: Precision) {
    super();
    const init = new Initializer(gain.device, 'blank');
    const width = weight.shape[0] / parts;
    this.norm = new RMSNorm(init, gain.size, EPSILON);
    copyInto(this.norm.weight, gain);
    this.linears = range(parts).map((part) => {
      const linear = new Linear(init, gain.size, width, { bias: false });
      copyInto(linear.weight, slice(weight, 0, part * width, (part + 1) * width));
      return linear;
    });
    this.projection = new Projection(this.linears, this.norm);
    this.pack(precision);
  }
}

function setUp({ weights, precision, inputs, heads, headDim, tokens }: Setting, parts: number) {
  const width = heads * headDim;
  return {
    width,
    common: {
      name: `${weights} weights from ${inputs} to ${heads} heads of ${headDim}, and a cache in ${precision}`,
      shape: [2, tokens, width],
      tolerance: TOLERANCES[precision],
    },
    inputs: {
      x: constants([2, tokens, inputs]),
      // Small, so that no key takes all of a query's attention.
      gain: constants([inputs], (_, random) => (8 * random - 4) / Math.sqrt(inputs)),
      weight: exactly(weights, [parts * width, inputs]),
      positions: ints([tokens], (i) => 70_001 + i),
    },
    /** One band of the product, of which all but the third are rotated. */
    partOf: ({ x, gain, weight, positions }: Record<string, number[]>, part: number): number[] =>
      tabulate([2 * tokens, width], (i, j) => {
        const size = Math.sqrt(total(inputs, (d) => x[i * inputs + d] ** 2) / inputs + EPSILON);
        const [even, odd] = range(2)
          .map((member) => part * width + j - (j % 2) + member)
          .map(
            (row) =>
              total(inputs, (d) => x[i * inputs + d] * gain[d] * weight[row * inputs + d]) / size,
          );
        const rate = part < 2 ? BASE ** (-((j % headDim) - (j % 2)) / headDim) : 0;
        const [cos, sin] = [Math.cos, Math.sin].map((f) => f(positions[i % tokens] * rate));
        return j % 2 ? even * sin + odd * cos : even * cos - odd * sin;
      }),
  };
}

/** Self-attention, through a ring that is filled `step` tokens at a time. */
function stores(step: number, setting: Setting): Case {
  const { weights, precision, heads, headDim, tokens, window } = setting;
  const { width, common, inputs, partOf } = setUp(setting, 3);
  const masked = { queryPositions: inputs.positions, keyPositions: inputs.positions };
  const { reference } = attends('', {
    batch: 2,
    queries: tokens,
    keys: tokens,
    heads,
    headDim,
    window,
    positions: masked,
  });
  return {
    ...common,
    name: `stores ${step} at a time, with ${common.name}`,
    inputs,
    run({ x, gain, weight, positions: all }) {
      const layers = new Layers(gain, weight, 3, weights);
      const cache = new KvCache(x.device, {
        batch: 2,
        capacity: window + step - 1,
        width,
        precision,
      });
      const outputs = range(tokens / step).map((i) => {
        const span = [i * step, (i + 1) * step] as const;
        const positions = slice(all, 0, ...span);
        const q = layers.projection.toCache(slice(x, 1, ...span), cache, {
          positions,
          heads,
          base: BASE,
        });
        return cache.attend(q, { heads, queryPositions: positions, window });
      });
      for (const owner of [layers, cache]) owner.dispose();
      return concat(outputs, 1);
    },
    reference(values) {
      const [q, k, v] = range(3).map((part) => partOf(values, part));
      return reference({
        q,
        k,
        v,
        queryPositions: values.positions,
        keyPositions: values.positions,
      });
    },
  };
}

/** Cross-attention, over `keys` that end with the last query. */
function asks(keys: number, keyHeads: number, setting: Setting): Case {
  const { weights, precision, heads, headDim, tokens, window } = setting;
  const { common, inputs, partOf } = setUp(setting, 1);
  const width = keyHeads * headDim;
  const keyPositions = ints([keys], (i) => 70_001 + tokens - keys + i);
  const masked = { queryPositions: inputs.positions, keyPositions };
  const { reference } = attends('', {
    batch: 2,
    queries: tokens,
    keys,
    heads,
    keyHeads,
    headDim,
    window,
    positions: masked,
  });
  const stored = constants([2, keys, width]);
  return {
    ...common,
    name: `${tokens} queries over ${keys} keys, with ${common.name}`,
    inputs: { ...inputs, k: stored, v: stored, keyPositions },
    run({ x, gain, weight, positions, k, v, keyPositions }) {
      const layers = new Layers(gain, weight, 1, weights);
      const cache = new KvCache(x.device, { batch: 2, capacity: keys, width, precision });
      cache.append(k, v, keyPositions);
      const found = layers.projection.attend(x, cache, { positions, heads, base: BASE, window });
      for (const owner of [layers, cache]) owner.dispose();
      return found;
    },
    reference: (values) =>
      reference({ ...values, q: partOf(values, 0), queryPositions: values.positions }),
  };
}

const F32 = { weights: 'f32', precision: 'f32' } as const;
const F16 = { weights: 'f16', precision: 'f16' } as const;

export const cases: Case[] = [
  stores(1, { ...F16, inputs: 64, heads: 2, headDim: 8, tokens: 7, window: 3 }),
  stores(3, { ...F32, inputs: 96, heads: 1, headDim: 6, tokens: 9, window: 5 }),
  stores(2, {
    weights: 'q8',
    precision: 'bf16',
    inputs: 32,
    heads: 2,
    headDim: 8,
    tokens: 6,
    window: 2,
  }),
  asks(256, 1, { ...F32, inputs: 160, heads: 2, headDim: 12, tokens: 6, window: 200 }),
  asks(9, 1, { ...F16, inputs: 96, heads: 1, headDim: 128, tokens: 5, window: 4 }),
  asks(89, 3, { ...F16, inputs: 1024, heads: 3, headDim: 64, tokens: 1, window: 89 }),
];
