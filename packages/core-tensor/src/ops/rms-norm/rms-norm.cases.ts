import { rmsNorm } from '@dyad/core-tensor';
import {
  constants,
  floats,
  tabulate,
  total,
  type Input,
  type Case,
} from '@dyad/core-tensor/testing';

function normalised(name: string, x: Input, input = floats): Case {
  const [rows, width] = x.shape;
  return {
    name,
    inputs: { x, weight: input([width]) },
    shape: x.shape,
    run: ({ x, weight }) => rmsNorm(x, weight, 1e-3),
    reference: ({ x, weight }) =>
      tabulate(
        [rows, width],
        (row, i) =>
          (x[row * width + i] * weight[i]) /
          Math.sqrt(total(width, (j) => x[row * width + j] ** 2) / width + 1e-3),
      ),
  };
}

export const cases: Case[] = [
  ...[1, 31, 32, 33, 131, 1027].map((width) => normalised(`width ${width}`, floats([3, width]))),
  normalised(
    'a row of zeros',
    floats([2, 5], (i, random) => (i < 5 ? 0 : random)),
  ),
  normalised('more rows than a grid is wide', constants([65_537, 4]), constants),
  {
    name: 'values whose squares overflow half precision',
    inputs: { x: constants([64], () => 300), weight: constants([64], () => 1) },
    shape: [64],
    run: ({ x, weight }) => rmsNorm(x, weight),
    reference: ({ weight }) => weight,
  },
];
