import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { encodeWav } from '@dyad/audio';
import { createMotion, writeNpz } from '@dyad/smplx';
import { expect, test } from 'vitest';
import { BIN, SAMPLE, workspace } from './run.js';

/** Presses Ctrl-C once the last of b.wav is read, when nothing is left to wait for. */
const INTERRUPTER = `
  import fs from 'node:fs';
  import { syncBuiltinESMExports } from 'node:module';
  fs.promises.open = async (path) => {
    const bytes = fs.readFileSync(path);
    return {
      async read(buffer, offset, length, at) {
        if (path.endsWith('b.wav') && at + length === bytes.length) process.kill(process.pid, 'SIGINT');
        return { buffer, bytesRead: bytes.copy(buffer, offset, at, at + length) };
      },
      async close() {},
    };
  };
  syncBuiltinESMExports();`;

test('Ctrl-C stops a corpus in the middle of a conversation, and leaves nothing', () => {
  const { path } = workspace();
  mkdirSync(path('talk'));
  for (const who of ['a', 'b']) {
    writeFileSync(path('talk', `${who}.npz`), writeNpz(createMotion(4 * 30, 30)));
    writeFileSync(path('talk', `${who}.wav`), encodeWav([new Float32Array(4 * 24_000)]));
  }
  const hook = `data:text/javascript,${encodeURIComponent(INTERRUPTER)}`;
  const args = ['animate', path('talk'), '-o', path('out'), '--device', 'wasm'];
  expect(spawnSync(process.execPath, ['--import', hook, BIN, ...args]).status).toBe(130);
  expect(readdirSync(path())).toEqual(['talk']);
});

test.for([
  [['animate', SAMPLE, '-o', ''], '--out is empty'],
  [
    ['train', 'codec', 'corpus', '-o', 'codec.safetensors', '--held-out', ''],
    '--held-out is empty',
  ],
  [['data', 'prepare', 'corpus', '-o', 'prepared', '--split', ''], 'Give one value or more'],
] as const)('an empty value is refused: %#', ([args, cause]) => {
  const { refusal, path } = workspace();
  expect(refusal(...args)).toContain(cause);
  expect(readdirSync(path())).toEqual([]);
});

test('a file that is not JSON is said to be so, without its raw bytes', () => {
  const { refusal, path } = workspace();
  writeFileSync(path('recipe.json'), Buffer.from('\ufeff{ "out": "run" }', 'utf16le'));
  expect(refusal('train', 'recipe', 'recipe.json')).toMatch(
    /^error: recipe.json: This is not JSON \P{Cc}*UTF-8.\n$/u,
  );
});

test('--version tells which release a mistake was met in', () => {
  const { version } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
  expect(workspace().dyad('--version')).toBe(`${version}\n`);
});
