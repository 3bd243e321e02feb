// Matrix products and the convolution, on the shapes of the papers' models.
import { conv1d, linear, PackedMatrix, packedBytes, Random } from '@dyad/core-tensor';
import { PEERS, type Scale } from '../harness/settings.js';
import { Q4_BLOCK } from '../peers/ops.js';
import type { Data } from '../peers/workload.js';
import { floats, noiseSource, swapAxes, transposed, type Floats } from './data.js';
import { kernelRow, type KernelForm } from './kernel-row.js';
import type { Row } from './row.js';

type Product = { x: Floats; weight: Floats };

const LAYOUTS: KernelForm<Product>[] = [
  { name: 'f32 [out, in]', call: (ops, { x, weight }) => ops.matmul(x, weight, true) },
  {
    name: 'f32 [in, out]',
    store: ({ x, weight }) => ({ x, weight: transposed(weight) }),
    call: (ops, { x, weight }) => ops.matmul(x, weight),
  },
];

export function productRow(scale: Scale, rows: number, inputs: number, outputs: number): Row {
  const kind = rows === 1 ? 'matvec' : 'matmul';
  return kernelRow<Product>(scale, {
    kind,
    title: `${rows === 1 ? 'matrix-vector f32' : 'matmul'} ${rows} x ${inputs} to ${outputs}`,
    bytes: 4 * (rows * inputs + inputs * outputs + rows * outputs),
    flops: 2 * rows * inputs * outputs,
    inputs() {
      const noise = noiseSource();
      return { x: noise([rows, inputs]), weight: noise([outputs, inputs], inputs ** -0.5) };
    },
    ours:
      ({ x, weight }) =>
      () =>
        linear(x, weight),
    forms: LAYOUTS,
  });
}

/** Each block spans `step * (level - 8)` for all 16 levels, which every 4-bit format holds exactly. */
function fourBitWeights(shape: number[]): Floats {
  const random = new Random(2);
  let step = 0;
  return floats(shape, (i) => {
    const place = i % Q4_BLOCK;
    if (place === 0) step = 1 / (128 << random.integer(3));
    return step * ((place < 2 ? 15 * place : random.integer(16)) - 8);
  });
}

function packFourBits({ shape: [outputs, inputs], values }: Floats): Record<string, Data> {
  const steps = floats([outputs, inputs / Q4_BLOCK], (block) => values[block * Q4_BLOCK] / -8);
  const words = new Uint32Array(values.length / 8);
  for (let i = 0; i < values.length; i++)
    words[i >> 3] |= (values[i] / steps.values[Math.floor(i / Q4_BLOCK)] + 8) << (4 * (i % 8));
  return { levels: { shape: [...steps.shape, Q4_BLOCK / 8], values: words }, steps };
}

export function fourBitRow(scale: Scale, inputs: number, outputs: number): Row {
  return kernelRow<Product>(scale, {
    kind: 'q4',
    title: `matrix-vector 4-bit 1 x ${inputs} to ${outputs}`,
    bytes: packedBytes([outputs, inputs], 'q4') + 4 * (inputs + outputs),
    flops: 2 * inputs * outputs,
    inputs: () => ({ x: noiseSource()([1, inputs]), weight: fourBitWeights([outputs, inputs]) }),
    ours({ x, weight }, own) {
      const packed = own(PackedMatrix.from(weight, 'q4'));
      weight.dispose();
      return () => linear(x, packed);
    },
    forms: [
      {
        name: '4-bit',
        store: ({ x, weight }) => ({ x, ...packFourBits(weight) }),
        call: (ops, { x, levels, steps }) => ops.fourBitProduct(x, levels, steps),
      },
      // Where it is faster, or is all that a peer has, it counts, though it takes 6.4 times the memory.
      { ...LAYOUTS[0], name: 'expanded to f32 [out, in]', only: [PEERS.jax] },
      { ...LAYOUTS[1], name: 'expanded to f32 [in, out]', only: [PEERS.tfjs, PEERS.ort] },
    ],
  });
}

/** [out, in, taps] -> [taps, in, out] */
function tapsFirst({ shape: [outputs, inputs, taps], values }: Floats): Floats {
  const inputsFirst = swapAxes(values, outputs, inputs * taps);
  return { shape: [taps, inputs, outputs], values: swapAxes(inputsFirst, inputs, taps) };
}

/** A causal layer of the codec. */
export function convolutionRow(scale: Scale, frames: number, width: number): Row {
  const [taps, dilation] = [3, 3];
  const left = dilation * (taps - 1);
  return kernelRow(scale, {
    kind: 'conv1d',
    title: `conv1d ${frames} x ${width} to ${width}, ${taps} taps, dilation ${dilation}`,
    bytes: 4 * (2 * frames * width + taps * width * width),
    flops: 2 * frames * taps * width * width,
    inputs() {
      const noise = noiseSource();
      const filter = noise([width, width, taps], (taps * width) ** -0.5);
      return { x: noise([1, frames, width]), filter, bias: noise([width]) };
    },
    ours:
      ({ x, filter, bias }) =>
      () =>
        conv1d(x, filter, bias, { dilation, padding: [left, 0] }),
    forms: [
      {
        name: 'channels last',
        only: [PEERS.ort],
        call(ops, { x, filter, bias }) {
          const y = ops.conv1d(ops.transpose(x, [0, 2, 1]), filter, bias, dilation, left);
          return ops.transpose(y, [0, 2, 1]);
        },
      },
      {
        name: 'channels first',
        only: [PEERS.jax, PEERS.ort],
        store: ({ x, ...rest }) => ({ x: transposed(x), ...rest }),
        call: (ops, { x, filter, bias }) => ops.conv1d(x, filter, bias, dilation, left),
        arrange: (output) => swapAxes(output, width, frames),
      },
      {
        name: 'channels last, taps first',
        only: [PEERS.tfjs],
        store: ({ filter, ...rest }) => ({ filter: tapsFirst(filter), ...rest }),
        call: (ops, { x, filter, bias }) => ops.conv1d(x, filter, bias, dilation, left),
      },
      {
        name: 'one product of shifted copies',
        store: ({ x, filter, bias }) => ({
          padded: floats([1, left + frames, width], (i) => x.values[i - left * width] ?? 0),
          filter: { ...tapsFirst(filter), shape: [taps * width, width] },
          bias,
        }),
        call(ops, { padded, filter, bias }) {
          const shifted = Array.from({ length: taps }, (_, tap) =>
            ops.slice(padded, 1, tap * dilation, tap * dilation + frames),
          );
          return ops.add(ops.matmul(ops.concat(shifted, 2), filter), bias);
        },
      },
    ],
  });
}
