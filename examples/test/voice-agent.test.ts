import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { concat, detectSpeech, encodeWav } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { SAMPLE_URL } from '@dyad/starter';
import { launchChromium, needs, testData } from '@dyad/testing';
import { afterAll, afterEach, beforeEach, expect, test } from 'vitest';
import { serve, visit } from './run.js';

const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
const PROBE = fileURLToPath(new URL('voice-agent.page.js', import.meta.url));
let server, browser, page, problems;

/** A user who is silent for less time than a reply lasts, and so keeps cutting in. */
async function writeMicrophone() {
  const [a, b] = (await readAudio(fileURLToPath(SAMPLE_URL))).channels;
  const { start } = detectSpeech(a, b).a.find(({ start, end }) => end - start > 2);
  const speech = a.subarray(start * 24_000, (start + 3.5) * 24_000);
  writeFileSync(join(folder, 'user.wav'), encodeWav([concat([new Float32Array(60_000), speech])]));
  return join(folder, 'user.wav');
}

beforeEach(async (context) => {
  needs(context, 'browser');
  if (page) return;
  server = await serve('voice-agent');
  browser = await launchChromium({ microphone: await writeMicrophone() });
  ({ page, problems } = await visit(browser, server.url, { width: 340, height: 500 }, PROBE));
  await page.getByText('Press Start').waitFor();
  await page.evaluate("import('/agent.ts').then(({ agent }) => watch(agent))");
  await page.getByRole('button', { name: 'Start' }).click();
});

afterEach(() => expect(problems ?? []).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await server?.stop();
  rmSync(folder, { recursive: true, force: true });
});

const inPage = (expression) => page.evaluate(expression);

test('a reply is queued long before it plays, and the microphone cuts it off', async () => {
  await page.waitForFunction('seen.dropped.some(({ seconds }) => seconds > 0.3)', null, {
    polling: 100,
  });
  expect(await inPage('seen.mostQueued')).toBeGreaterThan(4);
  for (const { left } of await inPage('seen.dropped')) expect(left).toBe(0);
});

test("the person's body moves", async () => {
  const frames = await inPage("film('speaking', 3, ({ body }) => body > 100)");
  for (const { drawn } of frames) expect(drawn).toBeGreaterThan(0.1);
});

test("with the body held, the mouth's pixels move until the user speaks", async () => {
  await inPage('seen.agent.intensity = 0');
  // Few pixels: a mouth, and not a head that turns. A mouth that opens wide is waited out.
  const speaking = await inPage(
    "film('speaking', 2, ({ body, head }) => body === 0 && head > 0 && head < 100)",
  );
  const listening = await inPage("film('listening', 3, ({ body, head }) => body + head === 0)");
  await inPage('seen.agent.intensity = 1');
  for (const { drawn } of [...speaking, ...listening]) expect(drawn).toBeGreaterThan(0.1);
});

test('a file that is no avatar is named, as text, and the person stays', async () => {
  const name = '<img src=x>.vrm';
  const buffer = Buffer.from('not a model');
  await page.setInputFiles('input', { name, mimeType: 'model/vrm', buffer });
  await page.getByText(`${name}: `).waitFor();
  expect((await inPage('draw()')).drawn).toBeGreaterThan(0.1);
});

test('a VRM that is dropped on the page takes over, and moves', async (context) => {
  const bytes = readFileSync(testData(context, 'bodies/avatars/vrm0_cryptovoxels.vrm'));
  await inPage('draw()');
  const dataTransfer = await page.evaluateHandle((base64) => {
    const transfer = new DataTransfer();
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    transfer.items.add(new File([bytes], 'guest.vrm'));
    return transfer;
  }, bytes.toString('base64'));
  await page.dispatchEvent('canvas', 'drop', { dataTransfer });
  await page.getByText('Showing guest.vrm').waitFor();
  const { drawn, body } = await inPage('draw()');
  expect(drawn).toBeGreaterThan(0.1);
  expect(body).toBeGreaterThan(10_000);
  await inPage("film('speaking', 3, ({ body }) => body > 100)");
});

test('Stop silences it, and a denied microphone is explained', async () => {
  await page.getByRole('button', { name: 'Stop' }).click();
  expect(await inPage('[seen.agent.state, seen.agent.queued]')).toEqual(['stopped', 0]);
  await inPage(`navigator.mediaDevices.getUserMedia = async () => {
    throw new DOMException('Permission denied', 'NotAllowedError');
  }, 0`);
  await page.getByRole('button', { name: 'Start' }).click();
  await page.getByText('The microphone did not open (Permission denied)').waitFor();
});
