import { createDevice, type Device } from '@dyad/core-tensor/node';
import { check, VARIANTS, type Case } from '@dyad/core-tensor/testing';
import { needs } from '@dyad/testing';
import { afterAll, describe, inject, test } from 'vitest';

const modules = import.meta.glob<{ cases: Case[] }>('../src/ops/*/*.cases.ts', { eager: true });

// Software adapters compile slowly, so they share the variants: each has both tunings, and runs
// with subgroups and without. Any other adapter takes all four.
const SHARES = {
  SwiftShader: ({ tuning, subgroups }) => subgroups === (tuning === 'software'),
  lavapipe: ({ tuning, subgroups }) => subgroups === (tuning === 'hardware'),
  own: () => true,
};
const variants = { ...VARIANTS, webgpu: VARIANTS.webgpu.filter(SHARES[inject('adapter')]) };

describe.each(['wasm', 'webgpu'] as const)('%s', (kind) => {
  const devices: Device[] = [];
  afterAll(() => devices.forEach((device) => device.dispose()));
  for (const [path, { cases }] of Object.entries(modules)) {
    for (const each of cases) {
      test(`${path.split('/').at(-2)}: ${each.name}`, async (context) => {
        if (kind === 'webgpu') needs(context, 'webgpu');
        for (const variant of variants[kind].slice(devices.length))
          devices.push(await createDevice({ kind, guards: true, ...variant }));
        await check(devices, each);
      });
    }
  }
});
