import { cast } from '@dyad/core-tensor';
import { constants, ints, type Case } from '@dyad/core-tensor/testing';

export const cases: Case[] = [
  {
    name: 'to int32, towards zero',
    inputs: { x: constants([5], [-2.7, -0.2, 0.9, 3.5, 1e6]) },
    shape: [5],
    run: ({ x }) => cast(x, 'int32'),
    reference: ({ x }) => x.map(Math.trunc),
  },
  {
    name: 'to float32',
    inputs: { x: ints([67], (i) => 1000 * i - 5000) },
    shape: [67],
    run: ({ x }) => cast(x, 'float32'),
    reference: ({ x }) => x,
  },
];
