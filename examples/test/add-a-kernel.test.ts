import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdirSync, mkdtempSync, readdirSync } from 'node:fs';
import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { needs } from '@dyad/testing';
import { expect, onTestFinished, test } from 'vitest';
import { inExample, ROOT, run } from './run.js';

const FOLDER = inExample('add-a-kernel/src/ops/softcap');
const GUIDE = readFileSync(join(ROOT, 'CONTRIBUTING.md'), 'utf8');
const FILES = Object.fromEntries(
  [...GUIDE.matchAll(/^`(\S+)`\n\n```\w+\n([^]*?)^```/gm)].map(([, name, text]) => [name, text]),
);
const [LINE] = /^export \{ softcap \}.*\n/m.exec(GUIDE);

test("the guide's files are the example's", () => {
  const read = (name) => [name, readFileSync(join(FOLDER, name), 'utf8')];
  expect(FILES).toEqual(Object.fromEntries(readdirSync(FOLDER).map(read)));
  expect(LINE).toBe(readFileSync(inExample('add-a-kernel/src/index.ts'), 'utf8'));
});

test('one command checks and times it on both back ends', async (context) => {
  needs(context, 'webgpu');
  const report =
    /^wasm: .*\n( {2}ok .*\n){4} {2}time .*\nwebgpu: .*\n( {2}ok .*\n){4} {2}time .*\n$/;
  const output = await run('add-a-kernel');
  expect(output).toMatch(report);
  expect(output.match(/: [\d.]+ ms, [\d.]+ times .* [\d.]+ ms with gradients/g)).toHaveLength(2);
});

test('the guide works in a copy of core-tensor, where a slip in a shader is caught', (context) => {
  needs(context, 'webgpu');
  const root = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const core = join(root, 'packages/core-tensor');
  cpSync(join(ROOT, 'packages/core-tensor'), core, { recursive: true });
  for (const name of ['package.json', 'scripts', 'tsconfig.base.json', 'tsup.config.ts'])
    cpSync(join(ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'), 'junction');
  const shell = (command, cwd = root) => spawnSync(command, { cwd, shell: true, encoding: 'utf8' });

  mkdirSync(join(core, 'src/ops/softcap'));
  for (const [name, text] of Object.entries(FILES))
    writeFileSync(join(core, 'src/ops/softcap', name), text.replace('1 - share', '1 + share'));
  appendFileSync(join(core, 'src/index.ts'), LINE);
  const { status, stdout, stderr } = shell(/^npm run kernel .*/m.exec(GUIDE)[0]);
  expect(stdout, stderr).toMatch(/wasm: .*\n( {2}ok .*\n){4} {2}time /);
  expect(stdout).toMatch(/webgpu: .*\n {2}FAIL {2}one value: The gradient of x is /);
  expect(status).toBe(1);

  // The folder imports the package by name, which its build must find before there is a dist.
  rmSync(join(core, 'dist'), { recursive: true, force: true });
  const [bundle] = /tsup .*/.exec(
    JSON.parse(readFileSync(join(core, 'package.json'))).scripts.build,
  );
  expect(shell(`npx ${bundle} --no-dts`, core)).toMatchObject({ status: 0 });
  const program = `const { createDevice, softcap } = await import('@dyad/core-tensor');
    console.log(await softcap((await createDevice()).tensor([3]), 2).item())`;
  const built = spawnSync(process.execPath, ['--input-type=module', '-e', program], { cwd: core });
  expect(Number(String(built.stdout)), String(built.stderr)).toBeCloseTo(2 * Math.tanh(1.5), 5);
});
