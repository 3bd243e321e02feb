import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { encodeWav, mixToMono } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { createDevice, decodeSafetensors } from '@dyad/core-tensor';
import { Mimi, openModel } from '@dyad/speech/node';
import { babble } from '@dyad/testing';
import { expect, test } from 'vitest';
import { SAMPLE, workspace } from './run.js';

const WEIGHTS = fileURLToPath(
  new URL('../../speech/test/fixtures/mimi/transformers', import.meta.url),
);
const TINY = ['--weights', WEIGHTS, '--device', 'wasm'];

/** As 32-bit floats, so that the command hears the very samples that the reference did. */
function floatWav(channels, rate) {
  const header = Buffer.from(encodeWav(channels, rate).subarray(0, 44));
  const { length } = channels;
  const data = Float32Array.from(
    { length: length * channels[0].length },
    (_, i) => channels[i % length][Math.floor(i / length)],
  );
  header.writeUInt32LE(36 + data.byteLength, 4);
  header.writeUInt16LE(3, 20);
  header.writeUInt32LE(4 * length * rate, 28);
  header.writeUInt16LE(4 * length, 32);
  header.writeUInt16LE(32, 34);
  header.writeUInt32LE(data.byteLength, 40);
  return Buffer.concat([header, Buffer.from(data.buffer)]);
}

const voices = (seconds, rate) =>
  [1, 2].map((seed) => Float32Array.from(babble(seed, seconds, rate), (value) => 3 * value));

async function libraryCodes(path) {
  const device = await createDevice({ kind: 'wasm' });
  const mimi = await Mimi.load(device, await openModel(WEIGHTS));
  const [codes] = await mimi.encode([mixToMono((await readAudio(path)).channels)]);
  device.dispose();
  return [...codes];
}

test('prints the codes that transformers gives, as JSON or a line a frame', () => {
  const { dyad, path } = workspace();
  const { codes } = decodeSafetensors(readFileSync(`${WEIGHTS}/expected.safetensors`)).tensors;
  const rows = Array.from({ length: 24 }, (_, row) => [
    ...codes.data.subarray(8 * row, 8 * row + 8),
  ]);
  writeFileSync(path('mono.wav'), floatWav(voices(0.96, 24_000).slice(0, 1), 24_000));
  writeFileSync(path('stereo.wav'), floatWav(voices(0.96, 24_000), 24_000));

  expect(JSON.parse(dyad('tokenize', 'mono.wav', ...TINY, '--json'))).toMatchObject({
    codes: rows.slice(0, 12),
    frames: 12,
    frameRate: 12.5,
    codebookSize: 64,
  });
  expect(dyad('tokenize', 'stereo.wav', ...TINY, '--channel', 'Right', '--codebooks', '3')).toBe(
    rows
      .slice(12)
      .map((row) => `${row.slice(0, 3).join(' ')}\n`)
      .join(''),
  );
});

test('mixes channels, at any rate and length', async () => {
  const { dyad, path } = workspace();
  writeFileSync(path('fast.wav'), encodeWav(voices(2.01, 44_100), 44_100));
  for (const [file, frames] of [
    [path('fast.wav'), 26],
    [SAMPLE, 364],
  ]) {
    const { codes } = JSON.parse(dyad('tokenize', file, ...TINY, '--json'));
    expect(codes).toHaveLength(frames);
    // Passes of other lengths round otherwise, which may settle a near tie the other way.
    const expected = await libraryCodes(file);
    expect(codes.flat().filter((code, i) => code !== expected[i]).length).toBeLessThan(frames / 20);
  }
});

test('a mistake gives one line that names it', () => {
  const { refusal, path } = workspace();
  writeFileSync(path('a.wav'), encodeWav(voices(0.1, 8000).slice(1), 8000));
  writeFileSync(path('empty.wav'), '');
  mkdirSync(path('nothing'));
  expect(refusal('tokenize', 'missing.wav', ...TINY)).toMatch(/^error: missing.wav: [^:]+$/);
  expect(refusal('tokenize', 'empty.wav', ...TINY)).toMatch(/empty.wav: The file is empty/);
  expect(refusal('tokenize', 'a.wav', ...TINY, '--channel', '2')).toMatch(/no channel 2, only 1/);
  expect(refusal('tokenize', 'a.wav', ...TINY, '--weights', 'nothing')).toMatch(/nothing has no/);
});
