// What a speech model adds to a corpus: words on the way in, and states on the way out.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeSafetensors, encodeSafetensors } from '@dyad/core-tensor';
import { findTranscript, openPrepared, timedWords, writeShards } from '@dyad/dataset/node';
import { snapshot } from '@dyad/testing/snapshot';
import { expect, test } from 'vitest';
import { scratch } from './scratch.js';

const plan = (shape, values, stamp = '1') => ({
  model: 'dyaplex',
  corpus: 'test',
  config: {},
  settings: {},
  sources: ['training', 'heldOut'].map((side) => ({ name: side, side, stamp })),
  make: async () => ({
    bytes: encodeSafetensors({ talking: { shape: [3], data: Int32Array.of(1, 0, 1) } }),
    states: { speech: { shape, values: values() } },
    frames: shape[0],
    tracks: [],
  }),
});

test('states are rounded to bfloat16 as PyTorch rounds, and one that is not finite replaces nothing', async () => {
  const folder = scratch();
  // Between 1 and 2 its values are 2⁻⁷ apart, and a tie goes to the even one.
  const given = [1 + 2 ** -8, 1 + 3 * 2 ** -8, -(1 + 2 ** -8 + 2 ** -20), 2 - 2 ** -9, 100_000, 0];
  const rounded = [1, 1 + 2 ** -6, -(1 + 2 ** -7), 2, 99_840, 0];
  const inPieces = (all) => () =>
    [all.slice(0, 1), all.slice(1)].map((part) => Float32Array.from(part));
  await writeShards(folder, plan([3, 2], inPieces(given)));
  const [shard] = (await openPrepared(folder)).training;
  expect([[...shard.floats('speech', 1)], [...shard.ints('talking')]]).toEqual([
    rounded.slice(2),
    [1, 0, 1],
  ]);
  expect([...decodeSafetensors(readFileSync(shard.path)).tensors.speech.data]).toEqual(rounded);

  const before = snapshot(folder);
  for (const [values, force, message] of [
    [given.with(4, NaN), true, /gave NaN for "speech"/],
    [given.slice(1), true, /is \[3, 2\], and was given 5 values/],
    [given.with(4, 7), false, /has changed since/],
  ]) {
    await expect(
      writeShards(folder, plan([3, 2], inPieces(values), '2'), { force }),
    ).rejects.toThrow(message);
    expect(snapshot(folder)).toEqual(before);
  }
});

test("states of the paper's size reach the disk as they are made", async () => {
  const folder = scratch();
  const frame = new Float32Array(32 * 4096);
  const onDisk = () =>
    readdirSync(folder, { recursive: true })
      .filter((name) => name.includes('.partial'))
      .reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  const behind = [];
  function* frames() {
    for (let step = 0; step < 20; step++) {
      behind.push(step - onDisk() / (2 * frame.length));
      yield frame.fill(step);
    }
  }
  await writeShards(folder, plan([20, 32, 4096], frames));
  expect([behind.length, Math.max(...behind) <= 1]).toEqual([40, true]);
  const [shard] = (await openPrepared(folder)).heldOut;
  expect(new Set(shard.floats('speech', 17, 2))).toEqual(new Set([17, 18]));
});

test('words without times share the gap that they are in', async () => {
  const words = [{ text: '$5' }, { text: 'or', start: 2, end: 3 }, { text: '6' }, { text: '7' }];
  const transcript = [
    { start: 8, end: 10, text: ' not aligned ', words: [] },
    { start: 1, end: 6, text: '$5 or 6 7', words },
  ];
  expect(timedWords(transcript).map(({ word, start, end }) => `${word} ${start}-${end}`)).toEqual([
    '$5 1-2',
    'or 2-3',
    '6 3-4.5',
    '7 4.5-6',
    'not 8-9',
    'aligned 9-10',
  ]);

  const folder = scratch({ 'B.TSV': '\ufeffStart\tEnd\tWord\r\n\r\n0,5\t1\t"Hi"\r\n' });
  expect(await findTranscript(folder, 'a')).toBeUndefined();
  expect(timedWords(await findTranscript(folder, 'b'))).toEqual([
    { word: 'Hi', start: 0.5, end: 1 },
  ]);
});

test('a list of words is read by its named columns, and refused where it could be misread', async () => {
  const read = async (text) =>
    timedWords(await findTranscript(scratch({ 'b.tsv': text }), 'b'))
      .map(({ word, start, end }) => `${word} ${start}-${end}`)
      .join();
  for (const text of [
    'start\tend\tword\tscore\n1\t2\tso\t0.9\n2\t3\tthen\t0.8\n',
    'Word\tSpeaker\tEnd\tStart\nso\tB\t2\t1\nthen\tB\t3\t2\n',
    '1\t3\tso then\t\n',
    'start end text\n1 3 so then\n',
  ])
    expect(await read(text)).toBe('so 1-2,then 2-3');
  expect(await read('0 3 start end text')).toBe('start 0-1,end 1-2,text 2-3');

  for (const [text, message] of [
    // As Whisper writes it.
    ['start\tend\ttext\n0\t2400\tso then\n', /b.tsv: "so then" lasts .* not milliseconds/],
    ['2\t0.3\tso\n', /its start and then its end/],
    ['1\t2\tso\t0.9\n', /more than three cells; name the columns/],
    ['1\t2\n2\t3\n', /times and no words/],
    ['n/a\t2\tso\n', /plain numbers/],
  ])
    await expect(read(text)).rejects.toThrow(message);
});
