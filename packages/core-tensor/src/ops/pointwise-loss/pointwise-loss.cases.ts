import { binaryCrossEntropy, smoothL1, squaredError } from '@dyad/core-tensor';
import { constants, floats, total, type Case } from '@dyad/core-tensor/testing';

const softplus = (x: number) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));

const huber = (beta: number) => (x: number, target: number) => {
  const error = Math.abs(x - target);
  return error < beta ? (0.5 * error ** 2) / beta : error - 0.5 * beta;
};

const LOSSES = [
  [squaredError, undefined, (x: number, target: number) => (x - target) ** 2],
  [smoothL1, undefined, huber(1)],
  [smoothL1, 0.3, huber(0.3)],
  [smoothL1, 0, huber(0)],
  [
    binaryCrossEntropy,
    undefined,
    (x: number, p: number) => p * softplus(-x) + (1 - p) * softplus(x),
  ],
] as const;

const inputs = {
  x: floats([5, 15], (_, random) => 6 * random - 3),
  targets: floats([5, 15], (_, random) => random),
};

export const cases: Case[] = [
  ...LOSSES.flatMap(([operation, beta, loss]): Case[] => {
    const name = beta === undefined ? operation.name : `${operation.name} with beta ${beta}`;
    return [
      {
        name: `${name}, each element`,
        inputs,
        shape: [5, 15],
        run: ({ x, targets }) => operation(x, targets, { beta, reduction: 'none' }),
        reference: ({ x, targets }) => x.map((value, i) => loss(value, targets[i])),
      },
      {
        name: `${name}, weighted by row`,
        inputs: { ...inputs, weights: constants([5, 1], [1, 0, 2.5, 0, 1]) },
        shape: [],
        run: ({ x, targets, weights }) => operation(x, targets, { beta, weights }),
        reference: ({ x, targets, weights }) => [
          total(75, (i) => weights[Math.floor(i / 15)] * loss(x[i], targets[i])) / (4.5 * 15),
        ],
      },
    ];
  }),
  {
    name: 'binaryCrossEntropy of extreme logits, summed',
    inputs: { x: floats([4], [-1000, -89, 89, 1000]), targets: constants([4], [1, 0, 1, 0]) },
    shape: [],
    run: ({ x, targets }) => binaryCrossEntropy(x, targets, { reduction: 'sum' }),
    reference: ({ x, targets }) => [total(4, (i) => softplus(targets[i] ? -x[i] : x[i]))],
  },
];
