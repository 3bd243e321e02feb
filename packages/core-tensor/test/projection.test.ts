import * as T from '@dyad/core-tensor';
import { expectClose } from '@dyad/testing';
import { expect } from 'vitest';
import { onEachDevice } from './devices.js';

class Layers extends T.Module {
  readonly norm;
  readonly first;
  readonly second;
  readonly both;

  constructor(init: T.Initializer, bias: boolean) {
    super();
    this.norm = new T.RMSNorm(init, 32);
    this.first = new T.Linear(init, 32, 12, { bias });
    this.second = new T.Linear(init, 32, 12, { bias: false });
    this.both = new T.Projection([this.first, this.second], this.norm);
  }
}

onEachDevice((test) => {
  for (const bias of [false, true]) {
    test(`a projection ${bias ? 'with' : 'without'} a bias equals its layers, packed or not`, async (device) => {
      const init = new T.Initializer(device, 1);
      const [x, positions] = [init.normal([1, 3, 32], 1), device.ints([4, 900, 2])];
      const layers = new Layers(init, bias);
      const [first, second] = [layers.first, layers.second].map((layer) =>
        layer.forward(layers.norm.forward(x)),
      );
      const separate = [T.rope(first, positions, { heads: 2 }), second, T.swiglu(first, second)];
      const expected = await T.concat(separate, 0).read();
      const together = () => {
        const parts = layers.both.parts(x, { positions, heads: 2, parts: 1 });
        return T.concat([...parts, layers.both.gated(x)], 0).read();
      };
      expectClose(await together(), expected, 1e-5);
      layers.pack('f32');
      expectClose(await together(), expected, 1e-5);
    });
  }

  test('a packed module halves its weights, refuses to be saved, and frees all', (device) => {
    const { counters } = device;
    const baseline = counters.liveBytes;
    const layers = new Layers(new T.Initializer(device, 1), true).pack('f16');
    expect(counters.liveBytes - baseline).toBe(2 * 24 * 32 + 4 * (32 + 12 + 24));
    expect(() => layers.saveState()).toThrow(/packed in f16, so it can only run/);
    expect(() => layers.pack('q4')).toThrow(/already packed in f16/);
    layers.dispose();
    expect(counters.liveBytes).toBe(baseline);
  });

  test('one part outlives the others, and the memory goes with the last', async (device) => {
    const [x, weight] = [device.full([1, 1, 4], 2), device.tensor([...Array(16).keys()], [4, 4])];
    const baseline = device.counters.liveBytes;
    const last = T.scope(() => T.projectParts(x, weight, 2)[1]);
    device.full([2, 64], NaN).dispose();
    expect([...(await last.read())]).toEqual([76, 108]);
    last.dispose();
    expect(device.counters.liveBytes).toBe(baseline);
  });

  test('one part can be copied into another', async (device) => {
    const [x, weight] = [device.full([1, 1, 4], 2), device.tensor([...Array(16).keys()], [4, 4])];
    const [first, second] = T.projectParts(x, weight, 2);
    expect([...(await T.copyInto(first, second).read())]).toEqual([76, 108]);
  });

  test('a projection refuses what packing would change', (device) => {
    const init = new T.Initializer(device, 1);
    const [x, wide, narrow] = [
      device.zeros([1, 8]),
      ...[4, 2].map((n) => new T.Linear(init, 8, n)),
    ];
    expect(() => new T.Projection([wide, narrow])).toThrow(/layers of one shape.*\[2, 8\]/);
    expect(() => new T.Projection([])).toThrow(/layers of one shape/);
    expect(() => new T.Projection([wide, wide]).forward(x)).toThrow(
      /number 2, and forward\(\) takes 1/,
    );
    expect(() => new T.Projection([wide]).gated(x)).toThrow(/number 1, and gated\(\) takes 2/);
  });

  test('a projection leaves only its results', (device) => {
    const init = new T.Initializer(device, 1);
    const [x, { both }] = [init.normal([1, 2, 32], 1), new Layers(init, true)];
    const baseline = device.counters.liveBytes;
    for (const result of [...both.parts(x), both.gated(x)]) result.dispose();
    expect(device.counters.liveBytes).toBe(baseline);
  });

  test('wrong shapes are refused by name', (device) => {
    const [x, weight] = [device.zeros([2, 8]), device.zeros([9, 8])];
    expect(() => T.projectGated(x, weight)).toThrow(/2 equal bands/);
    expect(() => T.project(x, weight, { residual: x })).toThrow(/a residual \[2, 9\]/);
    expect(() => T.project(x, weight, { band: [3, 10] })).toThrow(/a band/);
    expect(() => T.project(x, weight, { norm: { weight, epsilon: 1 } })).toThrow(/^rmsNorm/);
    expect(() => T.project(x, device.zeros([9, 4]))).toThrow(/^linear/);
  });
});
