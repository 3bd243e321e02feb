import { add, gradients, Initializer, Linear, mean, mul, readTensors } from '@dyad/core-tensor';
import { recomputable, scope, tanh } from '@dyad/core-tensor';
import { expect } from 'vitest';
import { onEachDevice } from './devices.js';

onEachDevice((test) => {
  test('recomputed blocks, nested and with shared inputs, give the very same gradients', async (device) => {
    const init = new Initializer(device, 1);
    const layers = Array.from({ length: 8 }, () => new Linear(init, 8, 8));
    const input = init.normal([64, 8], 1);
    const parameters = { input, ...Object.fromEntries(layers.map(({ weight }, i) => [i, weight])) };
    const forward = () => {
      const shared = tanh(input);
      const block = (layer) => (x) =>
        add(x, mul(recomputable(layer.forward(tanh(mul(x, x))), tanh), shared));
      const unchanged = recomputable(input, (x) => x);
      return mean(layers.reduce((x, layer) => recomputable(x, block(layer)), unchanged));
    };
    const { counters } = device;
    const measure = async (recompute) => {
      const before = (counters.peakBytes = counters.liveBytes);
      const grads = await scope(() =>
        readTensors(gradients(parameters, forward, { recompute }).grads),
      );
      expect(counters.liveBytes).toBe(before);
      return { grads, peak: counters.peakBytes - before };
    };
    const [plain, recomputed] = [await measure(false), await measure(true)];
    expect(Object.keys(plain.grads)).toHaveLength(9);
    expect(plain.grads[0].data.every((value) => Math.abs(value) > 0)).toBe(true);
    expect(recomputed.grads).toEqual(plain.grads);
    expect(recomputed.peak).toBeLessThan(0.5 * plain.peak);
  });

  test('a block that would not run the same again is refused', (device) => {
    const x = device.tensor([1, 2]);
    const differentiate = (spoil) => () =>
      gradients(
        { x },
        () => {
          const held = { other: device.tensor([3, 4]) };
          const y = recomputable(x, (own) => mul(own, held.other));
          spoil(held);
          return mean(y);
        },
        { recompute: true },
      );
    expect(differentiate((held) => (held.other = x))).toThrow('used other tensors');
    expect(differentiate(({ other }) => other.write([0, 0]))).toThrow('was overwritten');
  });
});
