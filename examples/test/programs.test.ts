import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { encodeWav } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { createDevice } from '@dyad/core-tensor';
import { animate, DyaPlex } from '@dyad/dyaplex';
import { JOINT, POSE_SIZE } from '@dyad/smplx';
import { SAMPLE_URL } from '@dyad/starter';
import { needs } from '@dyad/testing';
import { dump, load } from 'npyjs';
import { expect, onTestFinished, test } from 'vitest';
import { converse } from '../train-tiny-model/corpus.js';
import { inExample, run } from './run.js';

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

test('score-folders: moving one joint by d gives an FGD of d²', async () => {
  const fgd = (table) => Number(/^Generated +([\d.]+)/m.exec(table)[1]);
  const sample = await run('score-folders');
  expect(sample).toContain('6 clips, 600 valid frames');
  expect(fgd(sample)).toBeGreaterThan(1);

  const moved = join(scratch(), 'moved');
  mkdirSync(moved);
  writeFileSync(join(moved, '._clip-1.npy'), 'what macOS leaves on a shared drive');
  for (const name of ['clip-1.npy', 'clip-2.npy']) {
    const { data, shape } = await load(
      readFileSync(inExample('score-folders/sample/reference', name)),
    );
    const shifted = data.map((value, i) => value + (i % 66 === 3 * JOINT.head ? 0.2 : 0));
    writeFileSync(join(moved, name), new Uint8Array(dump(shifted, shape)));
  }
  const table = await run('score-folders', moved, 'sample/reference', '30');
  expect(table).toContain('2 clips, 200 valid frames at 30 fps');
  // The column is in thousandths.
  expect(fgd(table)).toBeCloseTo(1000 * 0.2 ** 2, 1);
});

test('train-tiny-model: the checkpoint raises the forearm of whoever talks', async () => {
  expect(await run('train-tiny-model')).toMatch(/^B by the model .*▁.*█/m);
  const checkpoint = readFileSync(inExample('train-tiny-model/out/dyaplex.safetensors'));
  const model = DyaPlex.load(await createDevice({ kind: 'wasm' }), checkpoint);
  const truth = converse(100);
  const made = await animate(model, { a: truth.a.audio, b: truth.b.audio }, { fps: 25 });
  const bends = ({ rotations, frames }) =>
    Array.from({ length: frames }, (_, frame) =>
      Math.abs(2 * Math.asin(rotations[frame * POSE_SIZE + 4 * JOINT.left_elbow + 2])),
    );
  for (const who of ['a', 'b']) {
    const [wanted, got] = [bends(truth[who].motion), bends(made[who])];
    expect(mean(got.filter((_, frame) => wanted[frame] > 1.3))).toBeGreaterThan(1.1);
    expect(mean(got.filter((_, frame) => wanted[frame] < 0.2))).toBeLessThan(0.4);
  }
});

test('podcast-video: two people move, to the sound of the recording', async (context) => {
  needs(context, 'ffmpeg');
  const folder = scratch();
  // A alone talks here.
  const { channels } = await readAudio(fileURLToPath(SAMPLE_URL));
  const podcast = join(folder, `${basename(folder)}.wav`);
  writeFileSync(podcast, encodeWav(channels.map((voice) => voice.subarray(24_000, 72_000))));
  const video = inExample('podcast-video/out', `${basename(folder)}.mp4`);
  onTestFinished(() => rmSync(video, { force: true }));
  await run('podcast-video', podcast, '--seconds', '0.6');

  const decode = (options) => execFileSync('ffmpeg', ['-v', 'error', '-i', video, ...options, '-']);
  const [width, height] = [160, 90];
  const grey = decode(['-vf', `scale=${width}:${height}`, '-f', 'rawvideo', '-pix_fmt', 'gray']);
  const frames = grey.length / (width * height);
  expect([0.6 * 15, 0.6 * 30]).toContain(frames);
  const [first, last] = [0, frames - 1].map((at) => grey.subarray(at * width * height));
  for (const side of [0, 1]) {
    const pixels = Array.from({ length: width * height }, (_, i) => i).filter(
      (i) => Math.floor((i % width) / (width / 2)) === side,
    );
    const share = (holds) => pixels.filter(holds).length / pixels.length;
    expect(share((i) => Math.abs(first[i] - first[0]) > 30)).toBeGreaterThan(0.08);
    expect(share((i) => Math.abs(first[i] - last[i]) > 10)).toBeGreaterThan(0.001);
  }

  const sound = new Float32Array(new Uint8Array(decode(['-f', 'f32le', '-ar', '24000'])).buffer);
  const spoken = channels[0].subarray(24_000, 24_000 + 12_000);
  const error = mean(spoken.map((sample, i) => (sample - sound[2 * i]) ** 2));
  expect(error).toBeLessThan(0.05 * mean(spoken.map((sample) => sample ** 2)));
});
