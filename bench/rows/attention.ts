import { attention, KvCache } from '@dyad/core-tensor';
import { PEERS, type Scale } from '../harness/settings.js';
import { causalBias, headsFirst, ints, noiseSource, swapAxes, type Floats } from './data.js';
import { kernelRow, type KernelForm } from './kernel-row.js';
import type { Row } from './row.js';

interface Shape {
  /** Of the keys. */
  length: number;
  heads: number;
  size: number;
}

type Inputs = { q: Floats; k: Floats; v: Floats };

function inputs(queries: number, keys: number, width: number): Inputs {
  const noise = noiseSource();
  const [q, k, v] = [queries, keys, keys].map((length) => noise([1, length, width]));
  return { q, k, v };
}

/** Two batched products and a softmax, with the heads already apart and left so. */
function plainForm(queries: number, heads: number, bias?: () => Floats): KernelForm<Inputs> {
  return {
    name: 'plain products',
    store: ({ q, k, v }) => ({
      q: headsFirst(q, heads),
      k: headsFirst(k, heads),
      v: headsFirst(v, heads),
      ...(bias && { bias: bias() }),
    }),
    call: (ops, { q, k, v, bias }) => ops.attendPlainly(q, k, v, bias),
    arrange: (output) => swapAxes(output, heads, queries),
  };
}

export function prefillRow(scale: Scale, shape: Shape & { causal?: boolean }): Row {
  const { length, heads, size, causal = false } = shape;
  const width = heads * size;
  const pairs = causal ? (length * (length + 1)) / 2 : length ** 2;
  return kernelRow(scale, {
    kind: 'prefill',
    title: `prefill attention ${length} x ${length}${causal ? ' causal' : ''}, ${heads} heads of ${size}`,
    bytes: 4 * 4 * length * width,
    flops: 4 * pairs * width,
    inputs: () => inputs(length, length, width),
    ours({ q, k, v }, own, device) {
      const positions = own(device.arange(length));
      const mask = causal && { queryPositions: positions, keyPositions: positions };
      return () => attention(q, k, v, { heads, ...mask });
    },
    forms: [
      plainForm(length, heads, causal ? () => causalBias(length, length) : undefined),
      {
        name: 'its own attention',
        only: [PEERS.jax, PEERS.ort],
        call: (ops, { q, k, v }) => ops.attention(q, k, v, heads, causal),
      },
    ],
  });
}

export function decodeRow(scale: Scale, { length: keys, heads, size }: Shape): Row {
  const width = heads * size;
  return kernelRow(scale, {
    kind: 'decode',
    title: `decode attention 1 x ${keys}, ${heads} heads of ${size}`,
    bytes: 4 * 2 * (keys + 1) * width,
    flops: 4 * keys * width,
    inputs: () => inputs(1, keys, width),
    ours({ q, k, v }, own, device) {
      const cache = own(new KvCache(device, { capacity: keys, width }));
      cache.append(k, v, own(device.arange(keys)));
      const queryPositions = own(device.ints([keys - 1]));
      return () => cache.attend(q, { heads, queryPositions, window: keys });
    },
    forms: [
      plainForm(1, heads),
      {
        name: 'MultiHeadAttention',
        only: [PEERS.ort],
        store: ({ q, k, v }) => ({ q, k: headsFirst(k, heads), v: headsFirst(v, heads) }),
        call: (ops, { q, k, v }) => ops.attend(q, k, v),
      },
      {
        // It insists on storing a token, so it stores the last one again.
        name: 'GroupQueryAttention',
        only: [PEERS.ort],
        store: ({ q, k, v }) => ({
          qkv: {
            shape: [1, 1, 3 * width],
            values: Float32Array.from([q, k, v].flatMap(({ values }) => [...values.slice(-width)])),
          },
          keys: headsFirst(k, heads),
          values: headsFirst(v, heads),
          last: ints([keys - 1]),
          length: ints([keys]),
        }),
        call: (ops, { qkv, keys, values, last, length }) =>
          ops.decode(qkv, { keys, values }, { last, length }).output,
      },
    ],
  });
}
