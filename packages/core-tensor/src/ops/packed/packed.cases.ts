// The weights are ones that their precision holds exactly, so the reference is the plain product.
// What rounding loses is tested in `test/quantisation.test.ts`.
import { embedding, linear, PackedMatrix, PRECISIONS, Tensor } from '@dyad/core-tensor';
import type { Precision } from '@dyad/core-tensor';
import { constants, floats, ints, tabulate, total } from '@dyad/core-tensor/testing';
import type { Case, Input } from '@dyad/core-tensor/testing';

const SIGNIFICANT_BITS = { f32: 24, f16: 11, bf16: 8 };
const LEVELS = { q8: 256, q4: 16 };

/** Quantised blocks each have a grid of their own, and reach both its ends. */
export function exactly(precision: Precision, [rows, width]: number[]): Input {
  return constants([rows, width], (i, random) => {
    if (precision !== 'q8' && precision !== 'q4') {
      const steps = 2 ** SIGNIFICANT_BITS[precision];
      return Math.round((2 * random - 1) * steps) / steps / 2 ** (i % 7);
    }
    const levels = LEVELS[precision];
    const block = 3 * Math.floor(i / width) + Math.floor((i % width) / 32);
    const level = [0, levels - 1][(i % width) % 32] ?? Math.floor(random * levels);
    return ((1 + (block % 5)) * level) / levels / 8 - (1 + (block % 7)) / 16;
  });
}

const matrices = new WeakMap<Tensor, PackedMatrix>();

/** Packed once, and freed with the case's input, since a gradient is taken after `run` returns. */
export function packed(weights: Tensor, precision: Precision): PackedMatrix {
  const matrix = matrices.get(weights) ?? PackedMatrix.from(weights, precision);
  matrices.set(weights, matrix);
  weights.dispose = () => {
    matrix.dispose();
    Tensor.prototype.dispose.call(weights);
  };
  return matrix;
}

function layer(
  precision: Precision,
  [rows, inputs, outputs]: number[],
  band?: [number, number],
  input = floats,
): Case {
  const [start, end] = band ?? [0, outputs];
  return {
    name: `${precision}, ${rows} rows from ${inputs} to ${outputs}${band ? `, band ${band}` : ''}`,
    inputs: {
      x: input([1, rows, inputs]),
      weight: exactly(precision, [outputs, inputs]),
      bias: input([outputs]),
    },
    shape: [1, rows, end - start],
    run: ({ x, weight, bias }) => linear(x, packed(weight, precision), bias, band),
    reference: ({ x, weight, bias }) =>
      tabulate(
        [rows, end - start],
        (i, j) =>
          bias[start + j] +
          total(inputs, (d) => x[i * inputs + d] * weight[(start + j) * inputs + d]),
      ),
  };
}

function lookup(precision: Precision, entries: number, width: number): Case {
  return {
    name: `${precision}, rows of [${entries},${width}]`,
    inputs: {
      table: exactly(precision, [entries, width]),
      ids: ints([2, 19], (i, random) => [0, entries - 1][i] ?? entries * random),
    },
    shape: [2, 19, width],
    tolerance: 0,
    run: ({ table, ids }) => embedding(packed(table, precision), ids),
    reference: ({ table, ids }) =>
      tabulate([ids.length, width], (i, j) => table[ids[i] * width + j]),
  };
}

export const cases: Case[] = PRECISIONS.flatMap((precision) => [
  layer(precision, [1, 1, 1]),
  layer(precision, [2, 1091, 19], undefined, constants),
  layer(precision, [1, 64, 50], [13, 34]),
  layer(precision, [5, 37, 50], [13, 35]),
  layer(precision, [34, 37, 50], [13, 35]),
  layer(precision, [33, 291, 261], undefined, constants),
  lookup(precision, 23, 67),
  lookup(precision, 3, 32),
]);

/** Rows too long for the small bindings in which the cases above are also run. */
export const longRows: Case[] = (['q8', 'q4'] as const).map((precision) =>
  layer(precision, [1, 8231, 3], undefined, constants),
);
