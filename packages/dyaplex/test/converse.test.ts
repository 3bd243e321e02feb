import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { concat } from '@dyad/audio';
import { createDevice } from '@dyad/core-tensor';
import { findTranscript, readConversation, timedWords } from '@dyad/dataset/node';
import { converse, MotionStream } from '@dyad/dyaplex';
import { saveConversation } from '@dyad/dyaplex/node';
import { listeningTower, speakingTower } from '@dyad/speech';
import { expectClose } from '@dyad/testing';
import { expect, test, vi } from 'vitest';
import { echoTower, tinyModel } from './tiny.js';
import { loadSpeech, modelFor } from './towers.js';

const device = await createDevice({ kind: 'wasm' });
const language = await loadSpeech(device);
const speaker = speakingTower(language);
const model = await modelFor(device, speaker);
const twins = { a: speaker, b: speaker };

test('each agent hears and sees what the other did a step before', async (context) => {
  const step = vi.spyOn(MotionStream.prototype, 'step');
  context.onTestFinished(() => step.mockRestore());
  const steps = [];
  const before = device.counters.liveBytes;
  const made = await converse(model, twins, {
    seconds: 0.8,
    fps: 25,
    onStep: (now) => steps.push(now),
  });
  expect(device.counters.liveBytes).toBe(before);

  const [a, b] = [0, 1].map((who) => step.mock.calls.filter((_, i) => i % 2 === who).flat());
  for (const [inputs, own, other] of [
    [a, 'a', 'b'],
    [b, 'b', 'a'],
  ]) {
    const given = steps.map((now) => ({ a: now[other].audio, partner: now[other].motion }));
    expect(inputs).toEqual([{ a: new Float32Array(1920) }, ...given.slice(0, -1)]);
    const { audio, motion, text } = made[own];
    expect(audio).toEqual(concat(steps.map((now) => now[own].audio)));
    expectClose(motion.rotations, concat(steps.map((now) => now[own].motion.rotations)), 1e-6);
    expect(text).toBe(
      steps
        .map((now) => now[own].text)
        .join('')
        .trim(),
    );
  }
  expect(steps).toHaveLength(10);
  expect(made.a.text).not.toBe(made.b.text);
});

test('a seed repeats a conversation, and a change to one agent reaches the other', async () => {
  const talk = (towers, seed) => converse(model, towers, { seconds: 0.5, seed });
  const first = await talk(twins, 1);
  expect(await talk(twins, 1)).toEqual(first);
  expect((await talk(twins, 2)).b.audio).not.toEqual(first.b.audio);
  const { b } = await talk({ a: speakingTower(language, { voice: 'NATM0' }), b: speaker }, 1);
  expect(b.audio.slice(0, 1920)).toEqual(first.b.audio.slice(0, 1920));
  expect(b.audio).not.toEqual(first.b.audio);
  expect([b.audio.length, b.motion.frames, b.motion.fps]).toEqual([12_000, 15, 30]);
});

const saying = (...pieces) => ({
  ...echoTower,
  speaks: true,
  open: (_, at = 0) => ({
    step: (a, b) => ({
      ...echoTower.open().step(a, b),
      reply: new Float32Array(1920).fill(0.01 * (at + pieces.length)),
      text: pieces[at++],
    }),
  }),
});

test('a saved conversation is one that a corpus may hold, with its words', async (context) => {
  const corpus = mkdtempSync(join(tmpdir(), 'dyad-'));
  context.onTestFinished(() => rmSync(corpus, { recursive: true }));
  const folder = join(corpus, 'new', 'talk');
  const towers = { a: saying('', ' Hel', '', 'lo', ',', ' ', 'né', '\tyou'), b: saying() };
  const made = await converse(tinyModel(device), towers, { seconds: 0.6 });
  const words = [
    { word: 'Hello,', start: 0.08, end: 0.4 },
    { word: 'né', start: 0.48, end: 0.56 },
    { word: 'you', start: 0.56, end: 0.6 },
  ];
  expect([made.a.words, made.b.words]).toEqual([words, []]);

  await saveConversation(folder, made);
  expect(readdirSync(folder).join(' ')).toBe('a.npz a.tsv a.wav b.npz b.tsv b.wav');
  const read = await readConversation(folder);
  for (const who of ['a', 'b']) {
    expectClose(read[who].audio, made[who].audio, 1e-4);
    expectClose(read[who].motion.rotations, made[who].motion.rotations, 1e-3);
    expect(timedWords(await findTranscript(folder, who))).toEqual(made[who].words);
  }

  writeFileSync(join(folder, 'a.tsv'), 'mine');
  await expect(saveConversation(folder, made)).rejects.toThrow('exists; pass `force: true`');
  expect(readFileSync(join(folder, 'a.tsv'), 'utf8')).toBe('mine');
  await saveConversation(folder, made, { force: true });
  expect(readFileSync(join(folder, 'a.tsv'), 'utf8')).toContain('Hello');
});

test('mistakes are refused before any work, and an abort frees both agents', async () => {
  const before = device.counters.liveBytes;
  for (const seconds of [undefined, 0, NaN, 3601])
    await expect(converse(model, twins, { seconds })).rejects.toThrow('at most 3600');
  await expect(converse(model, twins, { seconds: 1, fps: 0 })).rejects.toThrow('`fps`');
  const deaf = { a: speaker, b: listeningTower(language) };
  await expect(converse(model, deaf, { seconds: 1 })).rejects.toThrow(/^B's .* only listens/);
  const control = new AbortController();
  const options = { seconds: 60, signal: control.signal, onStep: () => control.abort() };
  await expect(converse(model, twins, options)).rejects.toThrow('aborted');
  expect(device.counters.liveBytes).toBe(before);
});
