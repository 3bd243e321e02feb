import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { detectSpeech, encodeWav } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { DYAPLEX_URL, SAMPLE_URL } from '@dyad/starter';
import { needs, withPage } from '@dyad/testing';
import { LIVE_SCRIPTS } from '@dyad/dyaplex/live';
import { expect, test } from 'vitest';

const [left, right] = (await readAudio(fileURLToPath(SAMPLE_URL))).channels;
const turns = detectSpeech(left, right);

/** Eight seconds of a voice, from just before its first long turn. */
function firstTurn(samples, intervals) {
  const { start } = intervals.find(({ start, end }) => end - start > 1.5);
  const from = Math.max(0, Math.round((start - 0.2) * 24_000));
  return samples.slice(from, from + 8 * 24_000);
}
export const speech = firstTurn(right, turns.b);

/** A test in a Chromium whose microphone plays the sample's first speaker. Uncaught errors fail it. */
export function testInPage(name, use) {
  test(name, async (context) => {
    needs(context, 'browser');
    const folder = mkdtempSync(join(tmpdir(), 'dyad-live-'));
    context.onTestFinished(() => rmSync(folder, { recursive: true }));
    const microphone = join(folder, 'user.wav');
    writeFileSync(microphone, encodeWav([firstTurn(left, turns.a)]));
    const files = {
      model: readFileSync(DYAPLEX_URL),
      speech: new Uint8Array(speech.buffer),
      'worker.js': Buffer.from(LIVE_SCRIPTS.worker),
      'worklet.js': Buffer.from(LIVE_SCRIPTS.worklet),
    };
    const entry = fileURLToPath(new URL('live.page.ts', import.meta.url));
    const run = async (page) => {
      const errors = [];
      page.on('pageerror', (error) => errors.push(error.message));
      await use(page, errors);
      expect(errors).toEqual([]);
    };
    await withPage(entry, files, run, { microphone });
  });
}
