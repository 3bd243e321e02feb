import { fill } from '@dyad/core-tensor';
import { constants, ints, type Case } from '@dyad/core-tensor/testing';

export const cases: Case[] = [
  { x: constants([67]), value: -0.375 },
  { x: ints([3], [1, 2, 3]), value: -(2 ** 24) - 1 },
].map(({ x, value }) => ({
  name: x.dtype,
  inputs: { x },
  shape: x.shape,
  run: ({ x }) => fill(x, value),
  reference: ({ x }) => x.map(() => value),
}));
