import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { ESLint } from 'eslint';
import { expect, test } from 'vitest';
import { inExample, ROOT } from './run.js';

const read = (...path) => readFileSync(inExample(...path), 'utf8');

test('each example is listed, has a README, and installs what it needs', () => {
  const names = readdirSync(inExample()).filter((name) =>
    existsSync(inExample(name, 'package.json')),
  );
  expect(names).toContain('voice-agent');
  for (const name of names) {
    expect(read('README.md')).toContain(`[${name}](${name})`);
    expect(read(name, 'README.md')).toMatch(/^npm start/m);
    expect(JSON.parse(read(name, 'package.json')).scripts.prestart).toMatch(/setup$/);
  }
});

test("the voice agent's README shows its real code, in ten lines", () => {
  const code = read('voice-agent/agent.ts')
    .replace(/^import .*\n/gm, '')
    .trim();
  expect(read('voice-agent/README.md')).toContain(code);
  expect(code.split('\n').length).toBeLessThanOrEqual(10);
});

test('lint allows an example only published names', async () => {
  const allowed = ['@dyad/dyaplex/live', 'three/addons/loaders/GLTFLoader.js', './stage.js'];
  const refused = [
    '@dyad/dyaplex/src/live/agent.js',
    '@dyad/testing',
    '@dyad/metrics',
    'gl-matrix',
    '../../packages/dyaplex/src/live.js',
    '../train-tiny-model/corpus.js',
  ];
  const forms = ["import '%';", "export * from '%';", "await import('%');"];
  const lines = (names) => names.flatMap((name) => forms.map((form) => form.replace('%', name)));
  const all = lines([...allowed, ...refused]);
  const [{ messages }] = await new ESLint({ cwd: ROOT }).lintText(all.join('\n'), {
    filePath: inExample('voice-agent/other.js'),
  });
  expect(messages.map(({ line }) => all[line - 1])).toEqual(lines(refused));
});
