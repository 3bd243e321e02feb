import { linear, matmul } from '@dyad/core-tensor';
import { constants, floats, tabulate, total, type Case } from '@dyad/core-tensor/testing';

function product(
  [batch, m, n, k]: number[],
  transposeA: boolean,
  transposeB: boolean,
  input = floats,
): Case {
  return {
    name: `${batch} of ${m}x${k}${transposeA ? "'" : ''} by ${k}x${n}${transposeB ? "'" : ''}`,
    inputs: {
      a: input(transposeA ? [batch, k, m] : [batch, m, k]),
      b: input(transposeB ? [batch, n, k] : [batch, k, n]),
    },
    shape: [batch, m, n],
    run: ({ a, b }) => matmul(a, b, { transposeA, transposeB }),
    reference: ({ a, b }) =>
      tabulate([batch, m, n], (p, i, j) =>
        total(
          k,
          (d) =>
            a[p * m * k + (transposeA ? d * m + i : i * k + d)] *
            b[p * n * k + (transposeB ? j * k + d : d * n + j)],
        ),
      ),
  };
}

function layer(rows: number, inputs: number, outputs: number, band?: [number, number]): Case {
  const [start, end] = band ?? [0, outputs];
  return {
    name: `linear of ${rows} rows from ${inputs} to ${outputs}${band ? `, band ${band}` : ''}`,
    inputs: {
      x: floats([1, rows, inputs]),
      weight: floats([outputs, inputs]),
      bias: floats([outputs]),
    },
    shape: [1, rows, end - start],
    run: ({ x, weight, bias }) => linear(x, weight, bias, band),
    reference: ({ x, weight, bias }) =>
      tabulate(
        [rows, end - start],
        (i, j) =>
          bias[start + j] +
          total(inputs, (d) => x[i * inputs + d] * weight[(start + j) * inputs + d]),
      ),
  };
}

const small = (_: number, random: number) => (random - 0.5) / 4;

const SIZES = [
  [1, 1, 1, 1],
  [3, 5, 7, 3],
  [1, 32, 32, 32],
  [2, 33, 31, 17],
  [1, 6, 261, 259],
];

export const cases: Case[] = [
  ...SIZES.flatMap((sizes) =>
    [false, true].flatMap((a) => [false, true].map((b) => product(sizes, a, b))),
  ),
  {
    ...product([65_537, 1, 1, 1], false, false, constants),
    name: 'more batches than a grid is wide',
  },
  // Enough of each for the larger tiles, which they overhang.
  product([64, 68, 68, 20], false, true, constants),
  product([64, 132, 132, 6], true, false, constants),
  {
    ...layer(33, 1100, 8),
    name: 'a depth that is split',
    inputs: { x: floats([1, 33, 1100], small), weight: floats([8, 1100]), bias: floats([8]) },
  },
  ...[1, 4, 5, 16, 17].map((rows) => layer(rows, 151, 19)),
  // On WASM these are dot products: whole tiles, one to three rows more, and several blocks each way.
  ...[4, 5, 6, 7].map((rows) => layer(rows, 128, 5)),
  layer(66, 132, 115),
  product([2, 67, 3, 1028], false, true, constants),
  layer(1, 160, 48),
  layer(2, 3, 2),
  layer(1, 37, 50, [13, 34]),
  layer(33, 37, 50, [13, 34]),
];
