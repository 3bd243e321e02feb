import { add, div, floorDiv, mod, mul, sub } from '@dyad/core-tensor';
import { flat, floats, ints, tabulate, type Case } from '@dyad/core-tensor/testing';

const FUNCTIONS = [
  [add, (a: number, b: number) => a + b],
  [sub, (a: number, b: number) => a - b],
  [mul, (a: number, b: number) => a * b],
  [div, (a: number, b: number) => a / b],
] as const;

// prettier-ignore
const SHAPES = [
  [[3, 23], [3, 23], [3, 23]],
  [[2, 3, 5], [5], [2, 3, 5]],
  [[5], [2, 3, 5], [2, 3, 5]],
  [[2, 3, 5], [2, 3, 1], [2, 3, 5]],
  [[2, 3, 5], [2, 1, 5], [2, 3, 5]],
  [[3, 1], [1, 6], [3, 6]],
  [[7], [], [7]],
  [[], [1, 1], [1, 1]],
];

const INTEGERS = [-37, -18, -1, 0, 17, 18, 2 ** 24 + 1];

export const cases: Case[] = [
  ...FUNCTIONS.flatMap(([operation, reference]): Case[] => [
    ...SHAPES.map(([left, right, shape]): Case => ({
      name: `${operation.name} [${left}] and [${right}]`,
      inputs: { a: floats(left), b: floats(right, (_, random) => 0.5 + random) },
      shape,
      run: ({ a, b }) => operation(a, b),
      reference: ({ a, b }) =>
        tabulate(shape, (...at) => reference(a[flat(left, at)], b[flat(right, at)])),
    })),
    {
      name: `${operation.name} with a number`,
      inputs: { a: floats([67]) },
      shape: [67],
      run: ({ a }) => operation(a, -2.5),
      reference: ({ a }) => a.map((value) => reference(value, -2.5)),
    },
  ]),
  {
    name: 'integers beyond the precision of floats',
    inputs: { a: ints([7], INTEGERS), b: ints([2, 1], [3, -4]) },
    shape: [2, 7],
    run: ({ a, b }) => sub(add(mul(a, b), 5), a),
    reference: ({ a, b }) => tabulate([2, 7], (i, j) => a[j] * b[i] + 5 - a[j]),
  },
  {
    name: 'floorDiv rounds down',
    inputs: { a: ints([7], INTEGERS) },
    shape: [7],
    run: ({ a }) => floorDiv(a, 18),
    reference: ({ a }) => a.map((value) => Math.floor(value / 18)),
  },
  {
    name: 'mod is never negative',
    inputs: { a: ints([7], INTEGERS) },
    shape: [7],
    run: ({ a }) => mod(a, 18),
    reference: ({ a }) => a.map((value) => ((value % 18) + 18) % 18),
  },
];
