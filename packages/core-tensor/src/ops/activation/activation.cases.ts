import { elu, gelu, relu, sigmoid, silu, sqrt, tanh } from '@dyad/core-tensor';
import { floats, total, type Case } from '@dyad/core-tensor/testing';

const logistic = (x: number) => 1 / (1 + Math.exp(-x));

/** By Simpson's rule. */
function normalCdf(x: number) {
  const step = Math.max(-9, Math.min(9, x)) / 400;
  const density = (i: number) => Math.exp(-((i * step) ** 2) / 2) / Math.sqrt(2 * Math.PI);
  return 0.5 + (step / 6) * total(400, (i) => density(i) + 4 * density(i + 0.5) + density(i + 1));
}

const FUNCTIONS = [
  [relu, (x: number) => Math.max(x, 0)],
  [sigmoid, logistic],
  [silu, (x: number) => x * logistic(x)],
  [tanh, Math.tanh],
  [gelu, (x: number) => x * normalCdf(x)],
  [elu, (x: number) => (x > 0 ? x : Math.expm1(x))],
] as const;

/** Where `exp` and some drivers' `tanh` overflow. */
const EXTREMES = [10.2, 13.24, 44, 89, 1000].flatMap((x) => [x, -x]);

export const cases: Case[] = [
  ...FUNCTIONS.flatMap(([operation, reference]) =>
    Object.entries({
      'from -6 to 6': floats([3, 43], (_, random) => 12 * random - 6),
      'stays finite at extremes': floats([11], [0.5, ...EXTREMES]),
    }).map(([name, x]): Case => ({
      name: `${operation.name} ${name}`,
      inputs: { x },
      shape: x.shape,
      run: ({ x }) => operation(x),
      reference: ({ x }) => x.map(reference),
      tolerance: 2e-6,
    })),
  ),
  {
    name: 'sqrt',
    inputs: { x: floats([7], (_, random) => 0.1 + 9 * random) },
    shape: [7],
    run: ({ x }) => sqrt(x),
    reference: ({ x }) => x.map(Math.sqrt),
  },
];
