// Runs an example's `start` script on the built packages. npm is left out, as a server would outlive it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const inExample = (...path) => join(ROOT, 'examples', ...path);

function start(example, args) {
  const { scripts } = JSON.parse(readFileSync(inExample(example, 'package.json')));
  const PATH = join(ROOT, 'node_modules', '.bin') + delimiter + process.env.PATH;
  const child = spawn('sh', ['-c', `exec ${scripts.start} "$@"`, 'sh', ...args], {
    cwd: inExample(example),
    env: { ...process.env, PATH, NO_COLOR: '1' },
  });
  const output = { text: '' };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output.text += text));
  return { child, output, closed: once(child, 'close') };
}

/** Expects success, and returns all that was printed. */
export async function run(example, ...args) {
  const { output, closed } = start(example, args);
  const [status] = await closed;
  expect(status, output.text).toBe(0);
  return output.text;
}

/** Starts an example's server, which must offer no address but loopback. */
export async function serve(example) {
  const { child, output, closed } = start(example, []);
  const stop = async () => {
    child.kill();
    await closed;
  };
  try {
    await expect.poll(() => output.text, { timeout: 120_000 }).toMatch(/http:.*\/\s/);
    const urls = output.text.match(/http:\S+/g);
    expect(urls.map((url) => new URL(url).hostname)).toEqual(['127.0.0.1']);
    return { url: urls[0], stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Opens a page, and collects its errors and whatever it asks of another origin. */
export async function visit(browser, url, viewport, firstScript) {
  const page = await browser.newPage({ viewport });
  page.setDefaultTimeout(120_000);
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('request', (request) => {
    if (!/^(blob|data):/.test(request.url()) && !request.url().startsWith(url))
      problems.push(request.url());
  });
  if (firstScript) await page.addInitScript({ path: firstScript });
  // A development server would reload the page if a package were built meanwhile.
  await page.routeWebSocket(/./, () => {});
  await page.goto(url);
  return { page, problems };
}
