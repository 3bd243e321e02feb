// Runs a live agent in Chromium on WASM, in real time, with the sample as its microphone. Prints the
// delays from sound to pose beside a bare stream's step, and the page's memory (on Linux) by the minute.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { detectSpeech, encodeWav, SAMPLE_RATE } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { DYAPLEX_URL, SAMPLE_URL } from '@dyad/starter';
import type { Browser, Page } from 'playwright-core';
import { withPage } from '../../testing/browser.js';
import type { Times } from './live.page.js';

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '10' } } });

const ROWS: Record<keyof Times, string> = {
  model: "The model's step, in the worker",
  page: 'From the end of a frame to its pose in the page',
  shown: 'From the end of a frame to its pose on show',
  mouth: 'From `speak` to an open mouth',
};

function printQuantiles(name: string, times: number[]): number {
  const sorted = times.toSorted((a, b) => a - b);
  const cells = [0.5, 0.99, 1].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  console.log(`| ${name} | ${cells.map((time) => time.toFixed(time < 10 ? 1 : 0)).join(' | ')} |`);
  return cells[0];
}

/** Of the process that holds the page, its worker and its worklet. */
async function residentMegabytes(page: Page): Promise<number> {
  await page.evaluate('gc()');
  for (const worker of page.workers()) await worker.evaluate('gc()');
  const tools = await (page.context().browser() as Browser).newBrowserCDPSession();
  const { processInfo } = await tools.send('SystemInfo.getProcessInfo');
  const [busiest] = processInfo
    .filter(({ type }) => type === 'renderer')
    .sort((a, b) => b.cpuTime - a.cpuTime);
  const status = readFileSync(`/proc/${busiest.id}/status`, 'utf8');
  return Math.round(Number(/RssAnon:\s*(\d+)/.exec(status)?.[1]) / 1024);
}

async function measure(page: Page): Promise<void> {
  const bare = await page.evaluate<number[]>('entry.timeBareStream()');
  const minutes: { times: Times; skipped: number }[] = [];
  const memory: number[] = [];
  while (minutes.length < Number(values.minutes)) {
    minutes.push(await page.evaluate('entry.converse(60)'));
    memory.push(await residentMegabytes(page));
  }
  console.log('| Milliseconds | Median | 99th percentile | Most |\n| --- | --- | --- | --- |');
  const peer = printQuantiles("A bare `MotionStream`'s step", bare);
  const [inWorker] = Object.entries(ROWS).map(([row, name]) =>
    printQuantiles(
      name,
      minutes.flatMap(({ times }) => times[row as keyof Times]),
    ),
  );
  console.log(`\nThe worker's step over the bare one: ${(inWorker / peer).toFixed(2)}`);
  console.log(
    `Seconds skipped: ${minutes.reduce((sum, { skipped }) => sum + skipped, 0).toFixed(2)}`,
  );
  console.log(`Megabytes after each minute: ${memory.join(', ')}`);
}

const [user, agent] = (await readAudio(fileURLToPath(SAMPLE_URL))).channels;
const turn = detectSpeech(user, agent).b.find(({ start, end }) => end - start > 1.5)?.start ?? 0;
// Speech is detected 20 ms after its first vowel begins.
const speech = agent.slice((turn - 0.02) * SAMPLE_RATE, (turn + 4) * SAMPLE_RATE);
const files = { model: readFileSync(DYAPLEX_URL), speech: new Uint8Array(speech.buffer) };
const folder = mkdtempSync(join(tmpdir(), 'dyad-live-'));
try {
  const microphone = join(folder, 'user.wav');
  writeFileSync(microphone, encodeWav([user]));
  await withPage(fileURLToPath(new URL('live.page.ts', import.meta.url)), files, measure, {
    microphone,
    args: ['--js-flags=--expose-gc'],
  });
} finally {
  rmSync(folder, { recursive: true });
}
