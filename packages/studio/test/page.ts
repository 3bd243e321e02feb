// The built studio in Chromium, served under a sub-path as a static host might.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { encodeWav } from '@dyad/audio';
import { decodeAudio } from '@dyad/audio/decode';
import { readNpz } from '@dyad/smplx';
import { SAMPLE_URL } from '@dyad/starter';
import { STUDIO_URL } from '@dyad/studio';
import { launchChromium } from '@dyad/testing';
import axe from 'axe-core';
import { unzipSync } from 'fflate';
import sirv from 'sirv';
import { expect } from 'vitest';

const BASE = '/some/where';
const PATIENCE = 120_000;

const { channels } = await decodeAudio(readFileSync(SAMPLE_URL), 24_000);
/** Both voices of a stretch of the sample. */
export const sampleVoices = (start, end) =>
  channels.map((voice) => voice.slice(start * 24_000, end * 24_000));

export const file = (name, bytes) => ({ name, mimeType: '', buffer: Buffer.from(bytes) });

export const eventually = (read) => expect.poll(read, { timeout: PATIENCE, interval: 100 });

/** Keeps hold of all that the page opens, so that a test can see what is still open. */
function keepLedger() {
  const ledger = (globalThis.ledger = { contexts: [], tracks: [], urls: new Set(), pictures: 0 });
  globalThis.AudioContext = class extends AudioContext {
    constructor(...args) {
      super(...args);
      ledger.contexts.push(this);
    }
  };
  const watch = (owner, name, see) => {
    const original = owner[name];
    owner[name] = function (...args) {
      const result = original.apply(this, args);
      see(result, ...args);
      return result;
    };
  };
  watch(navigator.mediaDevices, 'getUserMedia', (asked) =>
    asked.then((stream) => ledger.tracks.push(...stream.getTracks())),
  );
  // The agent's two scripts are made once for a page, and are meant to stay.
  watch(URL, 'createObjectURL', (url, { type }) => /javascript/.test(type) || ledger.urls.add(url));
  watch(URL, 'revokeObjectURL', (_, url) => ledger.urls.delete(url));
  watch(ImageBitmapRenderingContext.prototype, 'transferFromImageBitmap', () => ledger.pictures++);
}

export async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { origin: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

/** `scripts` stand in for those of the site whose names begin so. `dyad studio` serves it `isolated`. */
export async function openStudio({
  microphone = new Float32Array(24_000),
  scripts = {},
  isolated = false,
} = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  writeFileSync(join(folder, 'microphone.wav'), encodeWav([microphone]));
  const files = sirv(fileURLToPath(STUDIO_URL));
  const server = await listen((request, response) => {
    if (isolated) {
      response.setHeader('cross-origin-opener-policy', 'same-origin');
      response.setHeader('cross-origin-embedder-policy', 'require-corp');
    }
    const name = Object.keys(scripts).find((start) => request.url.includes(`/${start}`));
    if (name) return response.setHeader('content-type', 'text/javascript').end(scripts[name]);
    if (!request.url.startsWith(BASE)) return response.writeHead(404).end();
    request.url = request.url.slice(BASE.length);
    files(request, response);
  });
  const browser = await launchChromium({
    microphone: join(folder, 'microphone.wav'),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1'],
  });
  const page = await browser.newPage({ viewport: { width: 390, height: 800 } });
  page.setDefaultTimeout(PATIENCE);
  const [errors, foreign, declined] = [[], [], []];
  page.on('dialog', (dialog) => {
    declined.push(dialog.message());
    void dialog.dismiss();
  });
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('request', (request) => {
    if (!request.url().includes(server.origin)) foreign.push(request.url());
  });
  await page.addInitScript(keepLedger);

  const button = (name) => page.getByRole('button', { name, exact: true });
  const settled = () => page.locator('progress').first().waitFor({ state: 'detached' });
  const studio = {
    page,
    errors,
    /** Requests to any other origin. */
    foreign,
    /** The questions that the page asked, each answered with no. */
    declined,
    button,
    settled,
    visit: (query = '') => page.goto(`${server.origin}${BASE}/${query}`),
    figure: (name) => page.locator(`dt:text-is("${name}") + dd`).innerText(),
    problem: () => page.getByRole('alert').innerText(),
    seek: (seconds) => page.getByRole('slider', { name: 'Time' }).fill(String(seconds)),
    /** The stage at 96 by 96, as RGBA. */
    picture: () =>
      page.evaluate(() => {
        const context = new OffscreenCanvas(96, 96).getContext('2d');
        context.imageSmoothingQuality = 'high';
        context.drawImage(document.querySelector('.picture canvas'), 0, 0, 96, 96);
        return [...context.getImageData(0, 0, 96, 96).data];
      }),
    async save(format) {
      const saving = page.waitForEvent('download');
      await page.getByRole('button', { name: new RegExp(`^${format}`) }).click();
      const download = await saving;
      const bytes = new Uint8Array(readFileSync(await download.path()));
      return { name: download.suggestedFilename(), bytes };
    },
    async exported() {
      const files = unzipSync((await studio.save('npz')).bytes);
      const [a, b] = await Promise.all(['a.wav', 'b.wav'].map((name) => decodeAudio(files[name])));
      const voices = { a: a.channels[0], b: b.channels[0] };
      return { a: readNpz(files['a.npz']), b: readNpz(files['b.npz']), voices };
    },
    async choose(label, files) {
      await page.getByLabel(label).setInputFiles(files);
      await settled();
    },
    /** The picture once the stage has come to rest, with all its splats. */
    async still(change) {
      const pictures = () => page.evaluate(() => globalThis.ledger.pictures);
      const before = await pictures();
      await change();
      await eventually(pictures).toBeGreaterThan(before);
      await eventually(() => studio.figure('Splats')).toBe('400,000');
      return studio.picture();
    },
    async accessibilityFaults() {
      if (!(await page.evaluate(() => 'axe' in globalThis))) await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => globalThis.axe.run());
      return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    },
    async close() {
      await browser.close();
      server.close();
      rmSync(folder, { recursive: true });
    },
  };
  return studio;
}

/** How many pixels of each person's half of the stage are covered in one picture and not the other. */
export function moved(one, other = one.map(() => 0)) {
  const counts = { a: 0, b: 0 };
  for (let pixel = 0; pixel < 96 * 96; pixel++) {
    if (Math.abs(one[4 * pixel + 3] - other[4 * pixel + 3]) > 160)
      counts[pixel % 96 < 48 ? 'a' : 'b']++;
  }
  return counts;
}
