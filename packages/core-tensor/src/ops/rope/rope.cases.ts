import { floorDiv, rope } from '@dyad/core-tensor';
import { floats, ints, tabulate, type Input, type Case } from '@dyad/core-tensor/testing';

function rotation(
  name: string,
  headDim: number,
  positions: Input,
  { base = 10_000, step = 1 } = {},
): Case {
  const [batch, length, heads] = [2, positions.shape.at(-1) as number, 3];
  const shape = [batch, length, heads * headDim];
  return {
    name,
    inputs: { x: floats(shape), positions },
    shape,
    run: ({ x, positions }) => rope(x, floorDiv(positions, step), { heads, base }),
    reference: ({ x, positions }) =>
      tabulate([batch * length, heads, headDim / 2, 2], (row, head, pair, side) => {
        const angle =
          Math.floor(positions[row % positions.length] / step) * base ** ((-2 * pair) / headDim);
        const first = (row * heads + head) * headDim + 2 * pair;
        const [re, im, cos, sin] = [x[first], x[first + 1], Math.cos(angle), Math.sin(angle)];
        return side === 0 ? re * cos - im * sin : re * sin + im * cos;
      }),
    tolerance: 2e-6,
  };
}

export const cases: Case[] = [
  rotation(
    'shared positions',
    32,
    ints([9], (i) => i),
  ),
  rotation(
    'an odd number of pairs, positions for each batch',
    6,
    ints([2, 5], (_, random) => 900 * random),
  ),
  rotation('one pair, negative positions', 2, ints([3], [-1, -77, 5])),
  rotation(
    'another base',
    8,
    ints([4], (i) => 100 * i),
    { base: 500_000 },
  ),
  rotation(
    'time-aligned',
    8,
    ints([40], (i) => i),
    { step: 18 },
  ),
  rotation('a million and beyond', 32, ints([4], [1_000_000, 1_000_001, 2 ** 24 + 1, 2 ** 31 - 1])),
];
