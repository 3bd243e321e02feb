import { mean, sum } from '@dyad/core-tensor';
import { constants, floats, tabulate, total, type Case } from '@dyad/core-tensor/testing';

const SIZES = [
  [2, 3, 5],
  [3, 1, 1],
  [3, 131, 1],
  [1, 4099, 6],
  [70, 8, 1],
  [2, 2100, 36],
];

export const cases: Case[] = [
  ...[sum, mean].flatMap((operation) =>
    SIZES.map(([outer, length, inner]): Case => ({
      name: `${operation.name} over the middle of [${outer},${length},${inner}]`,
      inputs: { x: floats([outer, length, inner]) },
      shape: [outer, inner],
      run: ({ x }) => operation(x, 1),
      reference: ({ x }) =>
        tabulate(
          [outer, inner],
          (o, i) =>
            total(length, (j) => x[(o * length + j) * inner + i]) /
            (operation === mean ? length : 1),
        ),
    })),
  ),
  {
    name: 'the mean of many equal terms does not drift',
    inputs: { x: constants([500, 601], () => 0.7) },
    shape: [],
    run: ({ x }) => mean(x),
    reference: ({ x }) => [x[0]],
    tolerance: 2e-6,
  },
];
