import { swiglu } from '@dyad/core-tensor';
import { floats, type Case } from '@dyad/core-tensor/testing';

export const cases: Case[] = [
  floats([3, 43], (_, random) => 12 * random - 6),
  floats([5, 52], (_, random) => 12 * random - 6),
  floats([5], [-1000, -89, 0.3, 89, 1000]),
].map((gate) => ({
  name: `[${gate.shape}]`,
  inputs: { gate, up: floats(gate.shape) },
  shape: gate.shape,
  run: ({ gate, up }) => swiglu(gate, up),
  reference: ({ gate, up }) => gate.map((g, i) => (g / (1 + Math.exp(-g))) * up[i]),
}));
