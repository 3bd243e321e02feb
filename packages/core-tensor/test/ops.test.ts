import { check, type Case } from '@dyad/core-tensor/testing';
import { onEachDevice } from './devices.js';

const modules = import.meta.glob<{ cases: Case[] }>('../src/ops/*/*.cases.ts', { eager: true });

onEachDevice((test) => {
  for (const [path, { cases }] of Object.entries(modules)) {
    const folder = path.split('/').at(-2);
    for (const each of cases) test(`${folder}: ${each.name}`, (device) => check(device, each));
  }
});
