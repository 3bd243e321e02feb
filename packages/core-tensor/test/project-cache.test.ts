import * as T from '@dyad/core-tensor/node';
import { check } from '@dyad/core-tensor/testing';
import { needs } from '@dyad/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { cases } from '../src/ops/project/project-cache.cases.js';

describe('with more bindings than WebGPU promises', () => {
  let device: T.Device;
  const open = async (context, bindings = 10) => {
    needs(context, 'webgpu');
    // The variants of `ops.test.ts` that have these bindings also have subgroups.
    const options = { guards: true, tuning: 'hardware', subgroups: false } as const;
    device ??= await T.createDevice({ kind: 'webgpu', ...options });
    context.skip(device.traits.bindings < bindings, 'the adapter allows too few bindings');
  };
  afterAll(() => device?.dispose());

  test.for(cases)('$name is fused', async (example, context) => {
    await open(context, example.name.includes('q8') ? 11 : 10);
    const times = await device.profile(() => check(device, example));
    const kernels = times.map(({ kernel }) => kernel.split(' ')[0]);
    expect(kernels).toContain('k' in example.inputs ? 'projectAndAttend' : 'projectToCache');
    expect(kernels).not.toContain('matvec');
  });

  test.for([
    ['a value too large for f16', 1e6, 0, /f16/],
    ['a negative position', 1, -1, /slot/],
  ] as const)('%s is reported, as by append', async ([, gain, position, message], context) => {
    await open(context);
    const init = new T.Initializer(device, 1);
    const norm = new T.RMSNorm(init, 64);
    norm.weight.write(Array(64).fill(gain));
    const layers = [0, 1, 2].map(() => new T.Linear(init, 64, 16, { bias: false }));
    const projection = new T.Projection(layers, norm);
    projection.pack('f16');
    const cache = new T.KvCache(device, { capacity: 4, width: 16, precision: 'f16' });
    const [x, positions] = [init.normal([2, 1, 64], 1), device.ints([position])];
    expect(() => projection.toCache(x, cache, { positions, heads: 2 })).toThrow(
      /k and v \[1, n, 16\]/,
    );
    const queries = projection.toCache(T.slice(x, 0, 1), cache, { positions, heads: 2 });
    await expect(queries.read()).rejects.toThrow(message);
  });
});
