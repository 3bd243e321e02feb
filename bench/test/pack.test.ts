// The pack's scripts, with links in place of the Node and the Dawn that take a minute to compress.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { needs } from '@dyad/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bundleScripts } from '../pack/scripts.js';

const folder = fs.mkdtempSync(join(tmpdir(), 'dyad pack-'));
afterAll(() => fs.rmSync(folder, { recursive: true }));
beforeAll(async () => {
  await bundleScripts(join(folder, 'scripts'));
  fs.cpSync('bench/pack/run', join(folder, 'run'));
  const links = { 'runtime/node': process.execPath, 'node_modules/webgpu': 'node_modules/webgpu' };
  for (const [name, target] of Object.entries(links)) {
    fs.mkdirSync(dirname(join(folder, name)));
    fs.symlinkSync(fs.realpathSync(target), join(folder, name));
  }
});

function run(args, driver = process.env.VK_ICD_FILENAMES) {
  const env = { PATH: '', VK_ICD_FILENAMES: driver };
  return spawnSync('./run', args, { cwd: folder, env, encoding: 'utf8' });
}

test('it runs the kernel tests with nothing on the PATH, and keeps their results', (context) => {
  needs(context, 'webgpu');
  const args = ['kernel-tests', '--out', 'kept', '--', '^webgpu fill: float32'];
  const { status, stdout } = run(args);
  expect(status, stdout).toBe(0);
  expect(fs.readFileSync(join(folder, 'kept/kernel-tests.txt'), 'utf8')).toContain(
    '\n1 passed, 0 failed',
  );
  expect(run(args)).toMatchObject({ status: 1, stderr: expect.stringContaining('exists') });
});

test('a wrong kernel fails it', (context) => {
  needs(context, 'webgpu');
  const sound = 'const MAX_ALPHA = 0.99;';
  for (const name of fs.readdirSync(join(folder, 'scripts'), { recursive: true })) {
    const path = join(folder, 'scripts', name);
    if (!name.endsWith('.js')) continue;
    fs.writeFileSync(
      path,
      fs.readFileSync(path, 'utf8').replaceAll(sound, 'const MAX_ALPHA = 0.9;'),
    );
  }
  const { status, stdout } = run(['splat-tests', '--', 'a ball is a Gaussian']);
  expect(stdout).toMatch(
    /FAIL .*hardware > a ball[^]*FAIL .*software > a ball[^]*1 passed, 2 failed/,
  );
  expect(status).toBe(1);
});

test.for([
  [['frames'], 'There is no part "frames"'],
  [['frame', 'splats', '--', '--profile'], 'Name one part'],
  [['frame'], 'VK_ICD_FILENAMES'],
])('with no driver, %j gets one line', ([args, message]) => {
  const { status, stderr } = run(args, 'none');
  expect(status).toBe(1);
  expect(stderr).toMatch(/^error: .+\n$/);
  expect(stderr).toContain(message);
});
