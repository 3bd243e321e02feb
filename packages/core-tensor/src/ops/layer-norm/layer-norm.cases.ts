import { layerNorm } from '@dyad/core-tensor';
import { floats, tabulate, total, type Case, type Input } from '@dyad/core-tensor/testing';

function normalised(name: string, x: Input, tolerance?: number): Case {
  const [rows, width] = x.shape;
  return {
    name,
    inputs: { x, weight: floats([width]), bias: floats([width]) },
    shape: x.shape,
    run: ({ x, weight, bias }) => layerNorm(x, weight, bias, 1e-3),
    reference: ({ x, weight, bias }) =>
      tabulate([rows], (row) => row).flatMap((row) => {
        const values = x.slice(row * width, (row + 1) * width);
        const mean = total(width, (i) => values[i]) / width;
        const deviation = Math.sqrt(total(width, (i) => (values[i] - mean) ** 2) / width + 1e-3);
        return values.map((value, i) => ((value - mean) / deviation) * weight[i] + bias[i]);
      }),
    tolerance,
  };
}

export const cases: Case[] = [
  ...[3, 32, 33, 131].map((width) => normalised(`width ${width}`, floats([3, width]))),
  normalised(
    'a constant row',
    floats([2, 5], (i, random) => (i < 5 ? 2 : random)),
  ),
  normalised(
    'a mean far above the deviation',
    floats([2, 64], (_, random) => 100 + random),
    2e-4,
  ),
  normalised('two seconds of Mimi', floats([50, 512])),
];
