import * as T from '@dyad/core-tensor';
import { expectClose } from '@dyad/testing';
import { expect } from 'vitest';
import { BAND, decode, tinyDecoder } from './decoder.js';
import { onEachDevice } from './devices.js';

onEachDevice(
  (test) => {
    test('a replay gives the tokens of eager decoding on WASM; seeds differ', async (device) => {
      const expected = await decode(await T.createDevice({ kind: 'wasm' }), 1, 20, false);
      expect(expected.every((token) => token >= BAND[0] && token < BAND[1])).toBe(true);
      expect(await decode(device, 1, 20, true)).toEqual(expected);
      expect(await decode(device, 2, 20, true)).not.toEqual(expected);
    });

    test('200 frames with a restart midway: level memory, one readback each', async (device) => {
      const { counters } = device;
      const baseline = counters.liveBytes;
      const decoder = tinyDecoder(device, 1);
      const recording = device.record(decoder.frame);
      const [level, readbacks] = [counters.liveBytes, counters.readbacks];
      counters.peakBytes = level;
      const frames = [];
      for (let i = 0; i < 200; i++) {
        if (i === 100) decoder.reset();
        frames.push([...(await recording.replay().read())]);
      }
      expect(frames.slice(100)).toEqual(frames.slice(0, 100));
      expect([counters.liveBytes, counters.peakBytes]).toEqual([level, level]);
      expect(counters.readbacks - readbacks).toBe(200);
      recording.dispose();
      decoder.dispose();
      expect(counters.liveBytes).toBe(baseline);
      expect(() => recording.replay()).toThrow(/disposed/);
    });

    test('recording runs nothing, and holds memory that its inputs gave up', async (device) => {
      const [total, step] = [device.tensor([0]), device.tensor([2])];
      const recording = device.record(() => {
        for (let i = 0; i < 70; i++) T.scope(() => T.copyInto(total, T.add(total, step)));
      });
      expect(await total.item()).toBe(0);
      step.dispose();
      device.tensor([-1]);
      recording.replay();
      recording.replay();
      expect(await total.item()).toBe(280);
    });

    test('a recording reuses the memory of freed results, but not for or of constants', async (device) => {
      const x = device.tensor([1, 2]);
      const baseline = device.counters.liveBytes;
      const recording = device.record(() => {
        let y = T.add(x, 0);
        for (let i = 0; i < 50; i++) {
          const last = y;
          y = T.scope(() => T.add(T.add(last, 1), device.tensor([i, 0])));
          last.dispose();
        }
        return y;
      });
      // The 50 constants, and three of the 101 results.
      expect(device.counters.liveBytes - baseline).toBe(53 * x.size * 4);
      for (const start of [1, -7]) {
        x.write([start, 2]);
        // What is made between replays must not be given the recording's memory.
        const bystander = device.tensor([5, 6]);
        expect([...(await recording.replay().read())]).toEqual([start + 50 + 1225, 52]);
        expect([...(await bystander.read())]).toEqual([5, 6]);
        bystander.dispose();
      }
      recording.dispose();
      expect(device.counters.liveBytes).toBe(baseline);
    });

    test('the parts of a projection hold their memory in a recording until the last is freed', async (device) => {
      const [x, weight] = [device.tensor([1, 2, 3, 4], [1, 1, 4]), device.full([4, 4], 1)];
      const recording = device.record(() => {
        const second = T.scope(() => T.projectParts(x, weight, 2)[1]);
        return [second, T.projectParts(T.mul(x, 2), weight, 2)[1]];
      });
      const results = await device.read(recording.replay());
      expect(results.flatMap((values) => [...values])).toEqual([10, 10, 20, 20]);
      recording.dispose();
    });

    test('what cannot be replayed cannot be recorded, and nothing leaks', (device) => {
      const x = device.tensor([1]);
      const baseline = device.counters.liveBytes;
      expect(() => device.record(() => T.relu(x).write([2]))).toThrow(
        /write: this cannot be recorded/,
      );
      expect(device.counters.liveBytes).toBe(baseline);
    });

    test('draws follow the tempered softmax of the top k, over rows and counters', async (device) => {
      const [logits, temperature, rows, counters] = [[0.5, -1, 2, 1, 0], 1.5, 100, 30];
      const batch = T.broadcastTo(device.tensor(logits), [rows, 5]);
      const draws = Array.from({ length: counters }, (_, i) =>
        T.sample(batch, { seed: 3, counter: device.ints([i]), temperature, topK: 4 }),
      );
      const shares = [0, 0, 0, 0, 0];
      for (const token of await T.concat(draws, 0).read()) shares[token] += 1 / (rows * counters);
      const weights = logits.map((logit) => (logit < 0 ? 0 : Math.exp(logit / temperature)));
      expectClose(
        shares,
        weights.map((weight) => weight / weights.reduce((a, b) => a + b)),
        0.025,
      );
      expect(shares[1]).toBe(0);
    });

    test('a logit of -Infinity is never drawn', async (device) => {
      const logits = T.broadcastTo(device.tensor([-Infinity, -50, -Infinity]), [9, 3]);
      const tokens = await T.sample(logits, { seed: 1, counter: device.ints([0]), topK: 2 }).read();
      expect([...tokens]).toEqual(Array(9).fill(1));
    });

    test('a key stored with a negative position is hidden', async (device) => {
      const cache = new T.KvCache(device, { capacity: 4, width: 1 });
      const stored = device.tensor([10, 99, 20], [1, 3, 1]);
      cache.append(stored, stored, device.ints([5, -1, 5]), device.ints([3, 4, 5]));
      const y = cache.attend(device.zeros([1, 1, 1]), {
        heads: 1,
        queryPositions: device.ints([5]),
      });
      expect(await y.item()).toBeCloseTo(15, 5);
    });
  },
  { guards: false },
);
