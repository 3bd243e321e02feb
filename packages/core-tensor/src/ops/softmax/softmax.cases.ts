import { softmax } from '@dyad/core-tensor';
import { constants, floats, range, total, type Input, type Case } from '@dyad/core-tensor/testing';

function rowsOf(name: string, x: Input): Case {
  const [rows, width] = x.shape;
  return {
    name,
    inputs: { x },
    shape: x.shape,
    run: ({ x }) => softmax(x),
    reference: ({ x }) =>
      range(rows).flatMap((r) => {
        const row = x.slice(r * width, (r + 1) * width);
        return row.map((value) => 1 / total(width, (j) => Math.exp(row[j] - value)));
      }),
    tolerance: 2e-6,
  };
}

export const cases: Case[] = [
  ...[2, 31, 32, 33, 131].map((width) =>
    rowsOf(
      `width ${width}`,
      floats([3, width], (_, random) => 8 * random),
    ),
  ),
  rowsOf(
    'huge and very low logits',
    constants([3, 3], [1000, 999, -1000, -2e9, -3e9, -4e9, -500, -501, -502]),
  ),
  rowsOf('more rows than a grid is wide', constants([65_537, 4])),
];
