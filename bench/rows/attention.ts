import { attention, KvCache } from '@dyad/core-tensor';
import { PEERS, type Scale } from '../harness/settings.js';
import { causalBias, headsFirst, ints, noiseSource, swapAxes, type Floats } from './data.js';
import { kernelRow, type KernelForm } from './kernel-row.js';
import type { Row } from './row.js';

const [HEADS, HEAD_SIZE] = [16, 64];
const WIDTH = HEADS * HEAD_SIZE;

type Inputs = { q: Floats; k: Floats; v: Floats };

function inputs(queries: number, keys: number): Inputs {
  const noise = noiseSource();
  const [q, k, v] = [queries, keys, keys].map((length) => noise([1, length, WIDTH]));
  return { q, k, v };
}

/** Two batched products and a softmax, with the heads already apart and left so. */
function plainForm(queries: number, bias?: () => Floats): KernelForm<Inputs> {
  return {
    name: 'plain products',
    store: ({ q, k, v }) => ({
      q: headsFirst(q, HEADS),
      k: headsFirst(k, HEADS),
      v: headsFirst(v, HEADS),
      ...(bias && { bias: bias() }),
    }),
    call: (ops, { q, k, v, bias }) => ops.attendPlainly(q, k, v, bias),
    arrange: (output) => swapAxes(output, HEADS, queries),
  };
}

export function prefillRow(scale: Scale, length: number, causal: boolean): Row {
  const pairs = causal ? (length * (length + 1)) / 2 : length ** 2;
  return kernelRow(scale, {
    kind: 'prefill',
    title: `prefill attention ${length} x ${length}${causal ? ' causal' : ''}, ${HEADS} heads of ${HEAD_SIZE}`,
    bytes: 4 * 4 * length * WIDTH,
    flops: 4 * pairs * WIDTH,
    inputs: () => inputs(length, length),
    ours({ q, k, v }, own, device) {
      const positions = own(device.arange(length));
      const mask = causal && { queryPositions: positions, keyPositions: positions };
      return () => attention(q, k, v, { heads: HEADS, ...mask });
    },
    forms: [
      plainForm(length, causal ? () => causalBias(length, length) : undefined),
      {
        name: 'its own attention',
        only: [PEERS.jax, PEERS.ort],
        call: (ops, { q, k, v }) => ops.attention(q, k, v, HEADS, causal),
      },
    ],
  });
}

export function decodeRow(scale: Scale, keys: number): Row {
  return kernelRow(scale, {
    kind: 'decode',
    title: `decode attention 1 x ${keys}, ${HEADS} heads of ${HEAD_SIZE}`,
    bytes: 4 * 2 * (keys + 1) * WIDTH,
    flops: 4 * keys * WIDTH,
    inputs: () => inputs(1, keys),
    ours({ q, k, v }, own, device) {
      const cache = own(new KvCache(device, { capacity: keys, width: WIDTH }));
      cache.append(k, v, own(device.arange(keys)));
      const queryPositions = own(device.ints([keys - 1]));
      return () => cache.attend(q, { heads: HEADS, queryPositions, window: keys });
    },
    forms: [
      plainForm(1),
      {
        name: 'MultiHeadAttention',
        only: [PEERS.ort],
        store: ({ q, k, v }) => ({ q, k: headsFirst(k, HEADS), v: headsFirst(v, HEADS) }),
        call: (ops, { q, k, v }) => ops.attend(q, k, v),
      },
      {
        // It insists on storing a token, so it stores the last one again.
        name: 'GroupQueryAttention',
        only: [PEERS.ort],
        store: ({ q, k, v }) => ({
          qkv: {
            shape: [1, 1, 3 * WIDTH],
            values: Float32Array.from([q, k, v].flatMap(({ values }) => [...values.slice(-WIDTH)])),
          },
          keys: headsFirst(k, HEADS),
          values: headsFirst(v, HEADS),
          last: ints([keys - 1]),
          length: ints([keys]),
        }),
        call: (ops, { qkv, keys, values, last, length }) =>
          ops.decode(qkv, { keys, values }, { last, length }).output,
      },
    ],
  });
}
