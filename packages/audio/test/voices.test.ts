import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { concat, encodeWav, paddedSlice, resample } from '@dyad/audio';
import { openVoices, readAudio, type VoicesOptions } from '@dyad/audio/node';
import { needs, testData } from '@dyad/testing';
import { expect, test } from 'vitest';
import { scratch } from './files.js';
import { delayed, errorLevel, mix, noise, tone, voice } from './signals.js';

const { save, convert } = scratch();
const first = voice(120, 6, [[0, 3]]);
const second = voice(210, 6, [[3.5, 6]]);
const both = mix([first, 0], [second, 0]);
const silence = new Float32Array(both.length);
const invert = (samples: Float32Array) => samples.map((value) => -value);
const isSilent = (samples: Float32Array) => samples.every((value) => value === 0);
const wav = (...channels: Float32Array[]) => save('input.wav', encodeWav(channels));

async function read(paths: string[], options?: VoicesOptions) {
  const voices = await openVoices(paths, options);
  const chunks = [];
  for await (const chunk of voices) chunks.push(chunk);
  const [a, b] = [concat(chunks.map(({ a }) => a)), concat(chunks.map(({ b }) => b))];
  expect([a.length, b.length]).toEqual([voices.samples, voices.samples]);
  expect(chunks.slice(0, -1).every(({ a }) => a.length === 23040)).toBe(true);
  return { ...voices, a, b };
}

test('two files of any rates are two speakers, the shorter padded', async () => {
  const short = resample(first.subarray(0, 80_000), 24000, 44100);
  const { layout, duration, a, b } = await read([
    save('a.wav', encodeWav([short], 44100)),
    save('b.wav', encodeWav([second, invert(second)])),
  ]);
  expect([layout, duration]).toEqual(['two-files', 6]);
  expect(errorLevel(a, first)).toBeLessThan(-60);
  expect(errorLevel(b, second)).toBeLessThan(-60);
});

const yes = voice(210, 6, [[4, 4.25]]);
test.for<[string, Float32Array, Float32Array]>([
  ['clean', first, second],
  ['with bleed', mix([first, 0], [second, -15]), mix([second, 0], [first, -15])],
  ['one 20 dB quieter', first, mix([second, -20])],
  [
    'one saying a single word, with bleed',
    mix([first, 0], [yes, -15]),
    mix([yes, 0], [first, -15]),
  ],
  ['one saying nothing', first, silence],
  ['both talking throughout', voice(120, 3, [[0, 3]]), voice(210, 3, [[0.1, 3]])],
  ['after a long mono jingle', concat([tone(440, 12), first]), concat([tone(440, 12), second])],
])('different channels are two speakers: %s', async ([, left, right]) => {
  const { layout, a, b } = await read([wav(left, right)]);
  expect(layout).toBe('two-channels');
  expect(errorLevel(concat([a, b]), concat([left, right]))).toBeLessThan(-60);
});

test.for<[string, Float32Array[]]>([
  ['mono', [both]],
  ['doubled', [both, both]],
  ['inverted', [both, invert(both)]],
  ['panned', [both, mix([both, -18])]],
  [
    'with noise of its own in each',
    [1, 2].map((seed) => mix([both, 0], [noise(both.length, seed), -40])),
  ],
])('one sound is B speaking: %s', async ([, channels]) => {
  const { layout, description, a, b } = await read([wav(...channels)]);
  expect(layout).toBe('one-speaker');
  expect(description).toContain('one speaker and a listener');
  expect(isSilent(a)).toBe(true);
  expect(errorLevel(b, both)).toBeLessThan(-18);
});

test.for<[string, Float32Array[]]>([
  ['after silence', [concat([silence, both]), concat([silence, both])]],
  ['after a wide jingle', [440, 660].map((hz) => concat([tone(hz, 5), both]))],
  ['from spaced microphones', [both, delayed(both, 40)]],
  ['of nothing', [silence, silence]],
])('one sound is recognised %s', async ([, channels]) => {
  expect((await read([wav(...channels)])).layout).toBe('one-speaker');
});

test.for(['mp3', 'opus', 'ogg', 'm4a'])(
  'layouts survive %s at a low bit rate',
  async (type, context) => {
    needs(context, 'ffmpeg');
    const layoutOf = async (...channels: Float32Array[]) =>
      (await read([convert(wav(...channels), `lossy.${type}`, '-b:a 48k')])).layout;
    expect(await layoutOf(both, mix([both, -6]))).toBe('one-speaker');
    expect(await layoutOf(first, second)).toBe('two-channels');
  },
);

test('recorded calls are two speakers, and their panned mixes one', async (context) => {
  const folder = testData(context, 'calls');
  const names = readdirSync(folder).filter((name) => name.endsWith('.flac'));
  expect(names.length).toBeGreaterThan(0);
  for (const name of names) {
    const [left, right] = (await readAudio(join(folder, name))).channels;
    const layoutOf = async (toLeft: number[], toRight: number[]) => {
      const channels = [toLeft, toRight].map(([l, r]) => mix([left, l], [right, r]));
      return (await openVoices([wav(...channels)])).layout;
    };
    expect((await openVoices([join(folder, name)])).layout).toBe('two-channels');
    expect(await layoutOf([0, -15], [-15, 0])).toBe('two-channels');
    expect(await layoutOf([-3, -3], [-12, -12])).toBe('one-speaker');
  }
});

const turns = save(
  'turns.rttm',
  'SPEAKER x 1 3.5 2.5 <NA> <NA> guest <NA> <NA>\nSPEAKER x 1 0 3 <NA> <NA> host <NA> <NA>',
);

test('turns split a mix', async () => {
  const { description, a, b } = await read([wav(both, both)], { turns });
  expect(description).toBe('One mix, split by its turns: A is host and B is guest.');
  expect(errorLevel(a, first)).toBeLessThan(-60);
  expect(errorLevel(b, second)).toBeLessThan(-60);
});

test('turns that outlast the recording, as milliseconds do, are pointed out', async () => {
  const turns = save('ms.rttm', 'SPEAKER x 1 0 3000 <NA> <NA> host <NA> <NA>');
  const { description } = await read([wav(both)], { turns });
  expect(description).toContain('the turns go on to 3000.0 s');
});

test('a single sample is a conversation', async () => {
  expect((await read([wav(paddedSlice(both, 1000, 1))])).samples).toBe(1);
});

test('mistakes name the file at fault', async () => {
  const good = save('good.wav', encodeWav([both]));
  const late = save('late.rttm', 'SPEAKER x 1 500 1500 <NA> <NA> host <NA> <NA>');
  await expect(openVoices([wav(both, both, both)])).rejects.toThrow(/input\.wav: .*3 channels/);
  await expect(openVoices([good, save('bad.wav', '')])).rejects.toThrow(/bad\.wav: .*empty/);
  await expect(openVoices([good], { turns: good })).rejects.toThrow(/good\.wav: .*no speaker/);
  await expect(openVoices([good], { turns: late })).rejects.toThrow('ends before the first turn');
  await expect(openVoices([good, good], { turns })).rejects.toThrow('either the turns or two');
  await expect(openVoices([])).rejects.toThrow('Got 0 recordings');
});

test('the first seconds of a file are those of the whole', async () => {
  const path = save('long.wav', encodeWav([noise(30 * 44_100)], 44_100));
  const [whole] = (await readAudio(path)).channels;
  expect((await readAudio(path, 2.5)).channels).toEqual([whole.slice(0, 60_000)]);
  expect((await readAudio(path, 99)).channels[0]).toHaveLength(whole.length);
});
