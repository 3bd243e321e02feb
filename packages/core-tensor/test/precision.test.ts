// Ways in which other WebGPU libraries have returned plausible but wrong numbers.
import * as T from '@dyad/core-tensor';
import { range, tabulate, total } from '@dyad/core-tensor/testing';
import { expect } from 'vitest';
import { onEachDevice } from './devices.js';

function stored(device: T.Device, values: number[], shape: number[], floats: 'F32' | 'F16') {
  const file = T.encodeSafetensors(
    { w: { shape, data: Float32Array.from(values) } },
    {},
    { floats },
  );
  return device.tensor(T.decodeSafetensors(file).tensors.w.data, shape);
}

/** A transposed convolution of y [1, frames, out] is the gradient of a convolution's input. */
function transposed(y: T.Tensor, weight: T.Tensor, length: number, options: T.Conv1dOptions) {
  const x = y.device.zeros([1, length, weight.shape[1]]);
  return T.gradients({ x }, () => T.sum(T.mul(T.conv1d(x, weight, undefined, options), y))).grads.x;
}

const spread = (y: number[], taps: number[], length: number, padding: number) =>
  range(length).map((t) =>
    total(taps.length, (tap) => taps[tap] * (y[(t + padding - tap) / 2] ?? 0)),
  );

onEachDevice((test) => {
  for (const floats of ['F32', 'F16'] as const) {
    test(`a transposed convolution is exact past position 2,048, with ${floats} weights`, async (device) => {
      const [y, taps] = [range(2100).map((i) => i % 7), [1, 2, 3, 4]];
      const weight = stored(device, taps, [1, 1, 4], floats);
      const x = transposed(device.tensor(y, [1, 2100, 1]), weight, 4202, { stride: 2 });
      expect([...(await x.read())]).toEqual(spread(y, taps, 4202, 0));
    });
  }

  test('a transposed convolution with padding and output padding, in two groups', async (device) => {
    for (const [y, taps] of [
      [
        [1, 2, 3, 4, 5],
        [1, 2, 3],
      ],
      [
        [5, 3, 1, 2, 4],
        [7, 1, 2],
      ],
    ]) {
      const x = transposed(device.tensor(y, [1, 5, 1]), device.tensor(taps, [1, 1, 3]), 10, {
        stride: 2,
        padding: 1,
      });
      expect([...(await x.read())]).toEqual(spread(y, taps, 10, 1));
    }
  });

  test('products of half-precision weights are summed in float32', async (device) => {
    const sixteens = stored(device, Array(1024).fill(16), [1, 1024], 'F16');
    expect(await T.linear(sixteens, sixteens).item()).toBe(262_144);
  });

  test('one-hot rows pick out each stored weight, whichever kernel runs', async (device) => {
    const weights = tabulate([5, 3, 32], (row, block, i) => (i + 1) * 2 ** (3 * block - row));
    const weight = stored(device, weights, [5, 96], 'F16');
    for (const rows of [1, 4, 5, 33]) {
      const hot = (row: number) => (95 + 29 * row) % 96;
      const x = device.tensor(
        tabulate([rows, 96], (row, i) => Number(i === hot(row))),
        [rows, 96],
      );
      expect([...(await T.linear(x, weight).read())]).toEqual(
        tabulate([rows, 5], (row, j) => weights[96 * j + hot(row)]),
      );
    }
  });

  test('scatterAdd adds thousands of rows in their order, exactly', async (device) => {
    const values = range(5000).map((i) => Math.fround(Math.sin(i) * 10 ** (i % 5)));
    const expected = [0, 0, 0];
    values.forEach((value, i) => (expected[i % 3] = Math.fround(expected[i % 3] + value)));
    const sums = T.scatterAdd(device.tensor(values), device.ints(range(5000).map((i) => i % 3)), 3);
    expect([...(await sums.read())]).toEqual(expected);
  });
});
