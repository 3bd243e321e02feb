import * as T from '@dyad/core-tensor';
import { expect } from 'vitest';
import { onEachDevice } from './devices.js';

onEachDevice((test) => {
  test('a profile counts eager and replayed calls by kernel, and changes no result', async (device) => {
    const [total, step] = [device.zeros([4096]), device.full([4096], 2)];
    const recording = device.record(() => T.copyInto(total, T.add(total, step)));
    const before = device.counters.dispatches;
    const kernels = await device.profile(async () => {
      for (let i = 0; i < 40; i++) recording.replay();
      await total.read();
      T.softmax(total);
    });
    const calls = kernels.map(({ kernel, calls }) => `${kernel.split(' ')[0]} ${calls}`);
    expect(calls.sort()).toEqual(['arithmetic 40', 'copy 40', 'softmax 1']);
    expect(device.counters.dispatches - before).toBe(81);
    const times = kernels.map(({ ms }) => ms);
    expect(times).toEqual(times.toSorted((a, b) => b - a));
    expect(times[0]).toBeGreaterThan(0);
    expect(new Set(await total.read())).toEqual(new Set([80]));
  });

  test('a profile ends with a body that throws, and two cannot overlap', async (device) => {
    const overlapping = device.profile(() => device.profile(() => {}));
    await expect(overlapping).rejects.toThrow(/another is running/);
    expect(await device.profile(() => {})).toEqual([]);
  });
});
