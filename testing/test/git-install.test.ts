// The repository by its git URL. Each way of installing clones it and builds it anew.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { readNpz } from '@dyad/smplx';
import { SAMPLE_URL } from '@dyad/starter';
import { needs } from '@dyad/testing';
import { expect, test, vi } from 'vitest';
import { elsewhere, readJson, shared } from './elsewhere.js';
import { expectWholeStudio } from './served-studio.js';

vi.setConfig({ testTimeout: 1_800_000 });
const { scratch, run, serve, emptyProject, copyRepository } = elsewhere();

const ANIMATE = ['animate', fileURLToPath(SAMPLE_URL), '-o', 'out'];
const prefix = join(scratch, 'prefix');
const globalDyad = join(prefix, 'bin', 'dyad');

/** Each installs, and animates the sample into `out`. */
const WAYS = {
  // Whatever npm this machine has, the one that comes with Node 20 and 22 is tried too.
  async 'into a project, with npm 10'(url, folder) {
    await run(folder, 'npx', '--yes', 'npm@10', 'install', url);
    await run(folder, 'npx', '--offline', 'dyad', ...ANIMATE);
  },
  async globally(url, folder) {
    await run(folder, 'npm', 'install', '--global', '--prefix', prefix, url);
    await run(folder, globalDyad, ...ANIMATE);
  },
  async 'with npx'(url, folder) {
    // npx keeps what it installs in the cache, so it gets one that shares only the downloads.
    const [cache, usual] = [join(scratch, 'cache'), await run(folder, 'npm', 'get', 'cache')];
    mkdirSync(cache);
    symlinkSync(join(usual.trim(), '_cacache'), join(cache, '_cacache'), 'junction');
    await run(folder, 'npx', '--yes', '--cache', cache, url, ...ANIMATE);
  },
};

/** They run side by side, as each spends much of its time waiting. */
const outcomes = shared(async () => {
  const url = `git+${pathToFileURL(await copyRepository())}`;
  const started = Object.entries(WAYS).map(([way, install], i) => {
    const folder = emptyProject(`project-${i}`);
    return [way, install(url, folder).then(() => folder)];
  });
  await Promise.allSettled(started.map(([, outcome]) => outcome));
  return Object.fromEntries(started);
});
const folderAfter = async (way) => (await outcomes())[way];

test.for(Object.keys(WAYS))('installed %s, it animates the sample', async (way) => {
  const out = join(await folderAfter(way), 'out');
  const { frames, fps, rotations } = readNpz(readFileSync(join(out, 'b.npz')));
  expect(frames / fps).toBeGreaterThan(28);
  expect(new Set(rotations).size).toBeGreaterThan(10 * frames);
  expect(existsSync(join(out, 'conversation.glb'))).toBe(true);
});

test('a project gains one package, with no tools and the Dawn of one platform', async () => {
  const project = await folderAfter('into a project, with npm 10');
  const locked = Object.keys(readJson(project, 'package-lock.json').packages);
  expect(locked).toEqual(['', 'node_modules/dyad-workspace']);
  const within = join(project, locked[1], 'packages/node_modules');
  for (const tool of ['typescript', 'tsx', 'binaryen', 'vite'])
    expect(readdirSync(within)).not.toContain(tool);
  expect(readdirSync(join(within, 'webgpu/dist'))).toHaveLength(1);
});

test('the command finds WebGPU', async (context) => {
  needs(context, 'webgpu');
  const args = ['doctor', '--device', 'webgpu', '--json'];
  const report = await run(await folderAfter('globally'), globalDyad, ...args);
  expect(JSON.parse(report).device.kind).toBe('webgpu');
});

test('the command serves the studio', async () => {
  const folder = await folderAfter('globally');
  await expectWholeStudio(await serve(folder, globalDyad, 'studio', '--port', '0'));
});
