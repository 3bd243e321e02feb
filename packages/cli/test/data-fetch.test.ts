import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { seamlessPair, serveSeamless, writeSeamless } from '@dyad/testing/seamless';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, workspace } from './run.js';

const SMALL = { sampleRate: 8000, face: false };

test('fetch shows the size and the licence, waits for a yes, and goes on after a failure', async () => {
  const { path, dyad } = workspace();
  const server = await serveSeamless([
    ...seamlessPair(1, SMALL),
    ...seamlessPair(2, SMALL),
    ...seamlessPair(3, { ...SMALL, split: 'train' }),
  ]);
  onTestFinished(() => server.close());
  const command = [BIN, 'data', 'fetch', 'seamless', '--hours', '2', '--from', server.url];
  const fetch = (...args) =>
    promisify(execFile)(process.execPath, [...command, ...args], { cwd: path() }).catch(
      (failure) => failure,
    );

  const asked = await fetch();
  expect(asked.code).toBe(1);
  expect(asked.stderr).toMatch(
    /^2 pairs, 4.0 s.*\nAbout \d{3}.\d kB.*\n.*non-commercial.*\nerror: .*--yes/,
  );
  expect(existsSync(path('seamless/improvised'))).toBe(false);

  server.intercept = (url, response) => /vad.*P0002/.test(url) && !!response.writeHead(502).end();
  const failed = await fetch('--yes', '--retries', '0');
  expect(failed.code).toBe(1);
  expect(failed.stdout).toMatch(
    /^error: V00_S0001_I00000001: .* 502.*\nFetched 1 pair.*\n.*2 not annotated/,
  );

  server.intercept = undefined;
  const { stdout } = await fetch('--yes', '--json');
  expect(JSON.parse(stdout)).toMatchObject({ pairs: 2, present: 1, fetched: 1, failures: [] });
  expect(dyad('data', 'check', 'seamless')).toMatch(/^Seamless Interaction: 2 usable pairs, 4.0 s/);
});

test('check reports what is wrong as JSON, for the pairs that pass its filters', () => {
  const { path, dyad } = workspace();
  writeSeamless(path('data'), [
    ...seamlessPair(1, { ...SMALL, seconds: 3.6 }),
    ...seamlessPair(2, SMALL, { frames: 0, damage: { mp4: () => undefined } }),
    seamlessPair(3, SMALL)[0],
    ...seamlessPair(4, { ...SMALL, interactionType: 'charades' }),
  ]);
  const report = dyad('data', 'check', 'data', '--interaction-type', 'ipc_conversation', '--json');
  expect(JSON.parse(report)).toMatchObject({
    pairs: 1,
    unpaired: 1,
    hours: expect.closeTo(0.001, 9),
    problems: [
      { id: 'V00_S0002_I00000002_P0004', reason: expect.stringContaining('no frames') },
      { id: 'V00_S0003_I00000003_P0005A', reason: expect.stringContaining('unpaired') },
    ],
  });
});
