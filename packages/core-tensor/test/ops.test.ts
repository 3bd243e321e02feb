import { createDevice, type Device } from '@dyad/core-tensor/node';
import { check, VARIANTS, type Case } from '@dyad/core-tensor/testing';
import { needs } from '@dyad/testing';
import { afterAll, describe, test } from 'vitest';

const modules = import.meta.glob<{ cases: Case[] }>('../src/ops/*/*.cases.ts', { eager: true });

describe.each(['wasm', 'webgpu'] as const)('%s', (kind) => {
  const devices: Device[] = [];
  afterAll(() => devices.forEach((device) => device.dispose()));
  for (const [path, { cases }] of Object.entries(modules)) {
    for (const each of cases) {
      test(`${path.split('/').at(-2)}: ${each.name}`, async (context) => {
        if (kind === 'webgpu') needs(context, 'webgpu');
        for (const variant of VARIANTS[kind].slice(devices.length))
          devices.push(await createDevice({ kind, guards: true, limits: 'default', ...variant }));
        await check(devices, each);
      });
    }
  }
});
