import { AdamW, concat, slice, reshape } from '@dyad/core-tensor';
import { constants, range, total, type Case } from '@dyad/core-tensor/testing';

const [STEPS, SIZE, DECAYED] = [6, 70, 67];
const options = {
  learningRate: 0.05,
  betas: [0.8, 0.95],
  epsilon: 1e-3,
  weightDecay: 0.2,
} as const;

export const cases: Case[] = [undefined, 3].map((maxGradientNorm) => ({
  name: maxGradientNorm ? 'clipped in some steps' : 'unclipped',
  inputs: {
    start: constants([SIZE]),
    grads: constants([STEPS, SIZE], (i, random) => (random - 0.5) * (1 + Math.floor(i / SIZE) / 5)),
  },
  shape: [SIZE],
  run({ start, grads }) {
    const split = (x: typeof start) => ({
      weight: slice(x, 0, 0, DECAYED),
      bias: slice(x, 0, DECAYED),
    });
    const parameters = split(start);
    const optimiser = new AdamW(parameters, {
      ...options,
      maxGradientNorm,
      decays: (name) => name === 'weight',
    });
    for (const step of range(STEPS))
      optimiser.step(split(reshape(slice(grads, 0, step, step + 1), [SIZE])));
    optimiser.dispose();
    return concat([parameters.weight, parameters.bias], 0);
  },
  reference: ({ start, grads }) =>
    start.map((value, i) => {
      const { learningRate, betas, epsilon, weightDecay } = options;
      let [m, v] = [0, 0];
      for (const step of range(STEPS)) {
        const norm = Math.sqrt(total(SIZE, (j) => grads[step * SIZE + j] ** 2));
        const g =
          grads[step * SIZE + i] * Math.min(1, (maxGradientNorm ?? Infinity) / (norm + 1e-6));
        m = betas[0] * m + (1 - betas[0]) * g;
        v = betas[1] * v + (1 - betas[1]) * g * g;
        if (i < DECAYED) value *= 1 - learningRate * weightDecay;
        const [mean, variance] = [m, v].map((moment, n) => moment / (1 - betas[n] ** (step + 1)));
        value -= (learningRate * mean) / (Math.sqrt(variance) + epsilon);
      }
      return value;
    }),
  tolerance: 2e-6,
}));
