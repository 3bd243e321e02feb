import * as T from '@dyad/core-tensor';
import { expect, test } from 'vitest';
import { onEachDevice } from './devices.js';

const wasm = await T.createDevice({ kind: 'wasm' });
const other = await T.createDevice({ kind: 'wasm' });
const z = (...shape: number[]) => wasm.zeros(shape);
const ints = (...shape: number[]) => wasm.zeros(shape, 'int32');

test.each<[RegExp, () => unknown]>([
  [/^add: .*a float32\[2, 3\], b float32\[2\]\.$/, () => T.add(z(2, 3), z(2))],
  [/^mul: b must be float32.*cast\(\)/, () => T.mul(z(2), ints(2))],
  [/^mul: expected an int32 operand/, () => T.mul(ints(2), 0.5)],
  [/^mod: expected a positive divisor/, () => T.mod(ints(2), 0)],
  [/^linear: .*x float32\[2, 3\], weight float32\[3, 4\]/, () => T.linear(z(2, 3), z(3, 4))],
  [/^linear: expected a band/, () => T.linear(z(3), z(4, 3), undefined, [2, 5])],
  [/^matmul: /, () => T.matmul(z(2, 2, 3), z(3, 3, 2))],
  [/^conv1d: expected at least 3 frames/, () => T.conv1d(z(1, 2, 1), z(1, 1, 3))],
  [
    /^conv1d: stride must be an integer/,
    () => T.conv1d(z(1, 3, 1), z(1, 1, 3), undefined, { stride: 0 }),
  ],
  [
    /^causalConv1d: expected whole strides in a piece of a stream/,
    () => {
      const layer = { weight: z(1, 1, 4), stride: 2 };
      T.causalConv1d(z(1, 3, 1), layer, { history: new T.ConvHistory(wasm, [layer]) });
    },
  ],
  [/^reshape: /, () => T.reshape(z(6), [4, -1])],
  [/^slice: expected a range/, () => T.slice(z(3), 0, 1, 4)],
  [/^concat: /, () => T.concat([z(2, 3), z(2, 4)], 0)],
  [/^sum: .* has no axis 2/, () => T.sum(z(2, 3), 2)],
  [/^copyInto: /, () => T.copyInto(z(3), z(2), 2)],
  [/^rope: .*even headDim/, () => T.rope(z(1, 2, 6), ints(2), { heads: 2 })],
  [
    /^attention: .*keyHeads dividing heads/,
    () => T.attention(z(1, 1, 6), z(1, 1, 4), z(1, 1, 4), { heads: 3 }),
  ],
  [
    /^attention: expected both queryPositions/,
    () => T.attention(z(1, 1, 2), z(1, 1, 2), z(1, 1, 2), { heads: 1, window: 4 }),
  ],
  [/^squaredError: expected weights/, () => T.squaredError(z(3), z(3), { weights: z(3, 1) })],
  [/^sample: topK/, () => T.sample(z(3), { seed: 1, counter: ints(1), topK: 0 })],
  [/^AdamW: learningRate/, () => new T.AdamW({ w: z(1) }).step({ w: z(1) }, NaN)],
  [/^AdamW: expected betas/, () => new T.AdamW({ w: z(1) }, { betas: [0.9, 1] })],
  [/^tensor: shape \[2, 2\] holds 4/, () => wasm.tensor([1], [2, 2])],
  [/over the limit of 4 GiB/, () => z(2 ** 20, 2 ** 20)],
  [/on another device/, () => T.add(z(1), other.zeros([1]))],
])('refuses with %s', (message, attempt) => {
  expect(attempt).toThrow(message);
});

onEachDevice((test) => {
  test('bad values on the device fail the next read, and only that one', async (device) => {
    const [table, one] = [device.full([3, 2], 1), device.full([1, 1, 1], 1)];
    const sampled = (logits: number[]) =>
      T.sample(device.tensor(logits), { seed: 1, counter: device.ints([0]) });
    const attempts: [RegExp, () => unknown][] = [
      [/index lies outside the table/, () => T.embedding(table, device.ints([3]))],
      [/index lies outside the table/, () => T.scatterAdd(table, device.ints([0, -1, 0]), 2)],
      [
        /target lies outside its band/,
        () => T.crossEntropy(table, device.ints([0, 0, 1]), { bands: device.ints([0, 1]) }),
      ],
      [/logits are not finite/, () => sampled([1, NaN])],
      [/logits are not finite/, () => sampled([-Infinity, -Infinity])],
      [
        /slot is negative/,
        () => new T.KvCache(device, { capacity: 2, width: 1 }).append(one, one, device.ints([-1])),
      ],
      [
        /gradient is not finite/,
        () => new T.AdamW({ table }).step({ table: device.full([3, 2], NaN) }),
      ],
    ];
    for (const [message, attempt] of attempts) {
      attempt();
      await expect(table.read()).rejects.toThrow(message);
      expect([...(await table.read())]).toEqual([1, 1, 1, 1, 1, 1]);
    }
  });

  test('the guard words catch a kernel that writes past its output', async (device) => {
    const short = device.zeros([3]);
    T.fill(Object.assign(short, { size: 4 }), 1).dispose();
    await expect(device.zeros([1]).read()).rejects.toThrow(/wrote outside its output/);
  });
});
