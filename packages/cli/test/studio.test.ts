import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { fileURLToPath } from 'node:url';
import { STUDIO_URL } from '@dyad/studio';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, workspace } from './run.js';

const SITE = fileURLToPath(STUDIO_URL);
const PAGE = readFileSync(new URL('index.html', STUDIO_URL), 'utf8');

test('serves the page, and only the page, to this machine by its own names', async () => {
  const child = spawn(process.execPath, [BIN, 'studio', '--port', '0']);
  onTestFinished(() => void child.kill());
  const [printed] = await once(child.stdout, 'data');
  const [address, port] = /http:\/\/127\.0\.0\.1:(\d+)\//.exec(String(printed));
  expect(await (await fetch(address)).text()).toBe(PAGE);
  const script = await fetch(new URL(/src="(.+?\.js)"/.exec(PAGE)[1], address));
  expect(script.headers.get('content-type')).toMatch(/^text\/javascript/);
  expect(Object.fromEntries(script.headers)).toMatchObject({
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-embedder-policy': 'require-corp',
  });

  const status = async (path, host = `localhost:${port}`) => {
    const [response] = await once(
      get({ host: '127.0.0.1', port, path, headers: { host } }),
      'response',
    );
    return response.resume().statusCode;
  };
  expect(await status('/')).toBe(200);
  expect(await status('/', `example.test:${port}`)).toBe(403);
  expect(await status('/', 'localhost.example.test')).toBe(403);
  expect(await status('/../index.js')).toBe(404);
  expect(await status('/%')).toBe(404);

  expect(workspace().refusal('studio', '--port', port)).toBe(
    `error: Port ${port} is in use; pass another with --port, or 0 for any.\n`,
  );
});

test('copies the site for hosting, and replaces it only by force', () => {
  const { dyad, refusal, path } = workspace();
  const list = (folder) => readdirSync(folder, { recursive: true }).sort();
  dyad('studio', '--out', 'site');
  expect(list(path('site'))).toEqual(list(SITE));

  writeFileSync(path('site', 'index.html'), 'mine');
  expect(refusal('studio', '--out', 'site')).toContain('exists; pass --force');
  expect(readFileSync(path('site', 'index.html'), 'utf8')).toBe('mine');
  dyad('studio', '--out', 'site', '--force');
  expect(readFileSync(path('site', 'index.html'), 'utf8')).toBe(PAGE);
});
