import { crossEntropy } from '@dyad/core-tensor';
import { constants, floats, ints, total, type Case } from '@dyad/core-tensor/testing';

function loss(
  logits: number[],
  row: number,
  width: number,
  target: number,
  [start, end] = [0, width],
) {
  const at = (i: number) => logits[row * width + i];
  return Math.log(total(end - start, (i) => Math.exp(at(start + i) - at(target))));
}

const BANDS = [
  [0, 5],
  [5, 140],
  [140, 141],
];

export const cases: Case[] = [
  ...[2, 33, 131].map((width): Case => ({
    name: `${width} classes`,
    inputs: {
      logits: floats([7, width], (_, random) => 10 * random),
      targets: ints([7], (_, random) => width * random),
    },
    shape: [],
    run: ({ logits, targets }) => crossEntropy(logits, targets),
    reference: ({ logits, targets }) => [
      total(7, (row) => loss(logits, row, width, targets[row])) / 7,
    ],
  })),
  {
    name: 'bands, weights, and an ignored row whose target is nonsense',
    inputs: {
      logits: floats([2, 3, 141], (i, random) => (i === 7 ? 500 : 4 * random)),
      targets: ints([2, 3], [4, 5, 140, -100, 139, 140]),
      bands: ints([3, 2], BANDS.flat()),
      weights: constants([2, 3], [1, 0.5, 1, 0, 2, 0]),
    },
    shape: [],
    run: ({ logits, targets, bands, weights }) => crossEntropy(logits, targets, { bands, weights }),
    reference: ({ logits, targets, weights }) => [
      total(
        6,
        (row) =>
          weights[row] && weights[row] * loss(logits, row, 141, targets[row], BANDS[row % 3]),
      ) / 4.5,
    ],
  },
  {
    name: 'each row, with logits in the hundreds',
    inputs: {
      logits: floats([2, 3], [300, 299, -200, -300, -301, -299]),
      targets: ints([2], [2, 1]),
    },
    shape: [2],
    run: ({ logits, targets }) => crossEntropy(logits, targets, { reduction: 'none' }),
    reference: ({ logits, targets }) => targets.map((target, row) => loss(logits, row, 3, target)),
    tolerance: 1e-4,
  },
];
