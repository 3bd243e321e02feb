import { floats, type Case, type Input } from '@dyad/core-tensor/testing';
import { softcap } from '../../index.js';

const capped = (name: string, x: Input, cap: number): Case => ({
  name,
  inputs: { x },
  shape: x.shape,
  run: ({ x }) => softcap(x, cap),
  reference: ({ x }) => x.map((value) => cap * Math.tanh(value / cap)),
});

export const cases: Case[] = [
  capped('one value', floats([1]), 0.5),
  capped('a size that fills no vector or workgroup', floats([3, 43]), 0.5),
  capped('values far past the cap', floats([5], [-1e30, -200, 0.3, 200, 1e30]), 2),
  capped('the logits of 18 tokens', floats([18, 2048]), 30),
];
