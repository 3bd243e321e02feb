// Inputs that are `constants` take the one dispatch, and `floats` also check the
// gradient, which comes from the separate operations.
import { concat, project, projectGated, projectParts, type Precision } from '@dyad/core-tensor';
import { constants, floats, ints, range, tabulate, total } from '@dyad/core-tensor/testing';
import type { Tensor } from '@dyad/core-tensor';
import type { Case } from '@dyad/core-tensor/testing';
import { exactly, packed } from '../packed/packed.cases.js';

const EPSILON = 0.01;

/** Rows of x, inputs and rows of the weight; and the weight's precision, if it is packed. */
type Size = [rows: number, inputs: number, outputs: number, precision?: Precision];

function setUp([rows, inputs, outputs, precision]: Size, input = constants) {
  return {
    name: `${rows} rows from ${inputs} to ${outputs}${precision ? ` in ${precision}` : ''}`,
    inputs: {
      x: input([1, rows, inputs]),
      gain: input([inputs]),
      weight: precision ? exactly(precision, [outputs, inputs]) : input([outputs, inputs]),
    },
    weightOf: (weight: Tensor) => (precision ? packed(weight, precision) : weight),
    /** Output j of row i, after the norm. */
    normedProduct: ({ x, gain, weight }: Record<string, number[]>, i: number, j: number) =>
      total(inputs, (d) => x[i * inputs + d] * gain[d] * weight[j * inputs + d]) /
      Math.sqrt(total(inputs, (d) => x[i * inputs + d] ** 2) / inputs + EPSILON),
  };
}

const norm = (weight: Tensor) => ({ weight, epsilon: EPSILON });

function summed(size: Size, adds: ('bias' | 'residual')[], band?: [number, number]): Case {
  const { name, inputs, weightOf, normedProduct } = setUp(size);
  const [rows, , outputs] = size;
  const [start, end] = band ?? [0, outputs];
  const shape = [1, rows, end - start];
  const shapes = { bias: [outputs], residual: shape };
  return {
    name: `${name}, with ${adds.join(' and ')}${band ? `, band ${band}` : ''}`,
    inputs: { ...inputs, ...Object.fromEntries(adds.map((add) => [add, constants(shapes[add])])) },
    shape,
    run: ({ x, gain, weight, bias, residual }) =>
      project(x, weightOf(weight), { norm: norm(gain), bias, residual, band }),
    reference: (values) =>
      tabulate(
        [rows, end - start],
        (i, j) =>
          normedProduct(values, i, start + j) +
          (values.bias?.[start + j] ?? 0) +
          (values.residual?.[i * (end - start) + j] ?? 0),
      ),
  };
}

function gated(size: Size, input = constants): Case {
  const { name, inputs, weightOf, normedProduct } = setUp(size, input);
  const [rows, hidden] = [size[0], size[2] / 2];
  return {
    name: `gated, ${name}`,
    inputs,
    shape: [1, rows, hidden],
    tolerance: 1e-4,
    run: ({ x, gain, weight }) => projectGated(x, weightOf(weight), { norm: norm(gain) }),
    reference: (values) =>
      tabulate([rows, hidden], (i, j) => {
        const gate = normedProduct(values, i, j);
        return (gate / (1 + Math.exp(-gate))) * normedProduct(values, i, hidden + j);
      }),
  };
}

/** Queries and keys, both rotated, and values. */
function threeParts(size: Size, heads: number, input = constants): Case {
  const { name, inputs, weightOf, normedProduct } = setUp(size, input);
  const [rows, width] = [size[0], size[2] / 3];
  return {
    name: `three parts, ${name}`,
    inputs: {
      ...inputs,
      bias: input([3 * width]),
      positions: ints([rows], (i) => 70_001 - 997 * i),
    },
    shape: [3, rows, width],
    run({ x, gain, weight, bias, positions }) {
      const rotation = { positions, heads, base: 500, parts: 2 };
      return concat(projectParts(x, weightOf(weight), 3, { norm: norm(gain), bias, rotation }), 0);
    },
    reference: (values) =>
      tabulate([3, rows, width], (part, i, j) => {
        const [even, odd] = range(2)
          .map((member) => part * width + j - (j % 2) + member)
          .map((output) => normedProduct(values, i, output) + values.bias[output]);
        const headDim = width / heads;
        const rate = part < 2 ? 500 ** (-((j % headDim) - (j % 2)) / headDim) : 0;
        const [cos, sin] = [Math.cos, Math.sin].map((f) => f(values.positions[i] * rate));
        return j % 2 ? even * sin + odd * cos : even * cos - odd * sin;
      }),
  };
}

export const cases: Case[] = [
  summed([1, 4, 1], ['bias']),
  summed([3, 132, 50], ['bias'], [13, 34]),
  summed([6, 520, 67], ['residual']),
  summed([2, 36, 9], ['bias', 'residual']),
  summed([2, 37, 9], ['residual']),
  summed([1, 1056, 70, 'f16'], ['residual'], [3, 70]),
  summed([2, 40, 9, 'q8'], ['residual']),
  gated([1, 64, 42]),
  gated([5, 96, 38, 'q4']),
  gated([2, 12, 10], floats),
  gated([32, 8, 710]),
  threeParts([6, 128, 54], 3),
  // The most that WASM normalises within the one call, and a row more.
  summed([8, 4096, 5], ['bias']),
  summed([9, 4096, 5], ['bias']),
  threeParts([1, 64, 18, 'bf16'], 1),
  threeParts([7, 96, 72, 'q8'], 2),
  threeParts([35, 32, 24, 'f16'], 2),
  threeParts([2, 8, 12], 2, floats),
  gated([1, 1024, 1024, 'f16']),
];
