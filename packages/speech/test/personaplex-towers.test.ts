// The towers from audio to audio, on a tiny model.
import { fileURLToPath } from 'node:url';
import { createDevice, decodeSafetensors, type Device } from '@dyad/core-tensor/node';
import { FRAME_SAMPLES, listeningTower, PersonaPlex, readVoice, runTower } from '@dyad/speech';
import { speakingTower } from '@dyad/speech';
import { babble, expectClose, needs, withPage } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { tinyPersonaPlexFiles } from '@dyad/testing/personaplex';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { Conversation } from '../src/personaplex/conversation.js';
import { loudness } from '../src/personaplex/loudness.js';
import { emptyPrompt, hybridPrompt } from '../src/personaplex/prompt.js';
import { fixture, folderOf, parse, savedBy } from './personaplex-files.js';
import { talk } from './personaplex.page.js';

const FILES = tinyPersonaPlexFiles();
const voice = (seed: number, frames: number) =>
  Float32Array.from(babble(seed, frames / 12.5, 24_000));
const statesOf = (frames) => frames.flatMap(({ states }) => states.flatMap((state) => [...state]));
const tokensOf = (frames) => frames.map(({ tokens }) => [...tokens]);
const WORDS = [
  { word: 'Hello', start: 0.2, end: 0.5 },
  { word: 'there', start: 5.05, end: 5.3 },
];

async function collect(frames) {
  const all = [];
  for await (const frame of frames) all.push(frame);
  return all;
}

let device: Device;
let model: PersonaPlex;
let moshi: PersonaPlex;
beforeAll(async () => {
  device = await createDevice({ kind: 'wasm' });
  model = await PersonaPlex.load(device, folderOf(FILES), { precision: 'f32' });
  moshi = await PersonaPlex.load(device, folderOf(savedBy('transformers')), { precision: 'f32' });
});
afterAll(() => device.dispose());

/** The states of frames that are made by hand from these text tokens and these frames' codes. */
async function forced(model, prompt, texts: number[], frames) {
  const conversation = new Conversation(model);
  await conversation.begin(prompt);
  const states = [];
  for (const [t, { tokens }] of frames.entries()) {
    const frame = device.ints([texts[t], ...tokens.subarray(8), ...tokens.subarray(0, 8)], [1, 17]);
    states.push({ states: await device.read(conversation.listen(frame)) });
  }
  return statesOf(states);
}

describe('the tower that listens', () => {
  test('extracts in passes what it streams, past the window and from chunks of any size', async () => {
    const [a, b] = [voice(1, 70.5), voice(2, 70.5)];
    const tower = listeningTower(model);
    const options = { words: WORDS, voice: voice(3, 8) };
    const streamed = await runTower(tower, a, b, options);
    const chunks = {
      samples: a.length,
      async *[Symbol.asyncIterator]() {
        for (let at = 0; at < a.length; at += 7001)
          yield { a: a.subarray(at, at + 7001), b: b.subarray(at, at + 7001) };
      },
    };
    const { liveBytes, readbacks } = device.counters;
    const extracted = await collect(tower.extract(chunks, options));
    expect(extracted).toHaveLength(71);
    expect(tokensOf(extracted)).toEqual(tokensOf(streamed));
    expectClose(statesOf(extracted), statesOf(streamed), 1e-4);
    expect(device.counters.readbacks - readbacks).toBeLessThan(15);
    expect(device.counters.liveBytes).toBe(liveBytes);
  });

  test("is given A's codes, B's codes, B's words, and a clip at -24 LUFS", async () => {
    const [a, b, clip] = [voice(1, 8), voice(2, 8), voice(3, 10)];
    const tower = listeningTower(model, { role: 'Be brief.' });
    const frames = await runTower(tower, a, b, {
      words: [{ word: 'a', start: 0.2, end: 0.3 }],
      voice: clip,
    });
    const gain = 10 ** ((-24 - loudness(clip)) / 20);
    const [ofA, ofB, ofClip] = await model.mimi.encode([a, b, clip.map((x) => gain * x)]);
    expect(tokensOf(frames)).toEqual(
      frames.map((_, t) => [ofA, ofB].flatMap((all) => [...all.subarray(8 * t, 8 * t + 8)])),
    );
    const prompt = hybridPrompt(
      model.config,
      model.tokenizer.encode('<system> Be brief. <system>'),
      ofClip,
    );
    const texts = [3, 0, ...model.tokenizer.encode('a'), 3, 3, 3, 3, 3];
    expectClose(statesOf(frames), await forced(model, prompt, texts, frames), 1e-5);
  });

  test('adds no text without a transcript', async () => {
    const conversation = new Conversation(model);
    const embed = (text) =>
      conversation.temporal.embed(device.ints([text, ...Array(16).fill(7)], [1, 17])).read();
    const [none, pad] = [await embed(-1), await embed(3)];
    const { data } = decodeSafetensors(FILES['model.safetensors']).tensors['text_emb.weight'];
    expectClose(
      pad.map((x, i) => x - none[i]),
      data.subarray(96, 128),
      1e-5,
    );
    const frames = await runTower(listeningTower(moshi), voice(1, 2), voice(2, 2));
    expectClose(
      statesOf(frames),
      await forced(moshi, emptyPrompt(moshi.config), [-1, -1], frames),
      1e-5,
    );
  });

  test('frees what it holds when its reader stops early', async () => {
    const { liveBytes } = device.counters;
    const frames = listeningTower(moshi).extract({ a: voice(1, 3), b: voice(2, 3) });
    await frames.next();
    await frames.return();
    expect(device.counters.liveBytes).toBe(liveBytes);
  });
});

describe('the tower that speaks', () => {
  test('has the states that training would give its own words and codes, and says both', async () => {
    const said: number[] = [];
    const decoder = () => (token: number) => (said.push(token), `<${token}>`);
    const spied = Object.assign(Object.create(model), {
      tokenizer: { ...model.tokenizer, decoder },
    });
    const a = voice(1, 12);
    const frames = await runTower(speakingTower(spied, { role: '', seed: 4 }), a, a);
    expect(frames.map(({ text }) => text)).toEqual(said.map((token) => `<${token}>`));
    const prompt = hybridPrompt(model.config, [], model.voices.get('NATF2'));
    expectClose(statesOf(frames), await forced(model, prompt, said, frames), 1e-5);

    const codes = (start) => tokensOf(frames).flatMap((tokens) => tokens.slice(start, start + 8));
    expect(codes(0)).toEqual([...(await model.mimi.encode([a]))[0]]);
    expectClose(
      frames.flatMap(({ reply }) => [...reply]),
      await model.mimi.decode(codes(8)),
      1e-4,
    );
  });

  testOnDevices(
    'takes one readback and no memory for a step, and can keep its states',
    async (device) => {
      const files = folderOf(savedBy('transformers'));
      const tower = speakingTower(await PersonaPlex.load(device, files, { precision: 'q4' }));
      const before = device.counters.liveBytes;
      const [keeping, reading] = [tower.open({ keepOn: device }), tower.open()];
      await Promise.all([keeping.ready, reading.ready]);
      for (const a of [voice(1, 1), voice(2, 1)]) {
        const { readbacks, liveBytes } = device.counters;
        device.counters.peakBytes = liveBytes;
        const { deviceStates, ...kept } = await keeping.step(a, a);
        expect(device.counters).toMatchObject({ readbacks: readbacks + 1, peakBytes: liveBytes });
        const read = await reading.step(a, a);
        expect(kept).toEqual({ ...read, states: [] });
        expectClose(statesOf([{ states: await device.read(deviceStates) }]), statesOf([read]), 0);
      }
      for (const stream of [keeping, reading]) stream.dispose();
      expect(device.counters.liveBytes).toBe(before);
    },
  );

  test('follows its seed, its role and its voice', async () => {
    const a = voice(1, 3);
    const run = async (options, opening?) =>
      tokensOf(await runTower(speakingTower(model, options), a, a, opening));
    const usual = await run({});
    expect(
      await run(
        {
          seed: 9,
          voice: 'natf2.pt',
          role: '<system> You enjoy having a good conversation. <system>',
        },
        { seed: 0 },
      ),
    ).toEqual(usual);
    for (const options of [
      { seed: 1 },
      { role: 'You are a pirate.' },
      { voice: 'NATM0' },
      { voice: voice(3, 8) },
      { audio: { topK: 1 } },
    ])
      expect(await run(options)).not.toEqual(usual);
  });

  test.for(['f32', 'q4'] as const)(
    'hears a change at the microphone in its frame, and not before, at %s',
    async (precision) => {
      const tower = speakingTower(await PersonaPlex.load(device, folderOf(FILES), { precision }));
      const a = voice(1, 14);
      const other = a.slice();
      other.set(
        voice(2, 1).map((x) => 50 * x),
        10 * FRAME_SAMPLES,
      );
      const [usual, changed] = [await runTower(tower, a, a), await runTower(tower, other, other)];
      expect(changed.slice(0, 10)).toEqual(usual.slice(0, 10));
      const gap = statesOf([changed[10]]).map((x, i) => Math.abs(x - statesOf([usual[10]])[i]));
      expect(Math.max(...gap)).toBeGreaterThan(0.01);
      expect(changed[13].reply).not.toEqual(usual[13].reply);
    },
  );

  test(
    'runs 4,200 frames in the same memory, and stays finite and alive',
    { timeout: 300_000 },
    async () => {
      const stream = speakingTower(moshi).open();
      await stream.ready;
      const { liveBytes } = device.counters;
      device.counters.peakBytes = liveBytes;
      const audio = voice(1, 10);
      const late = new Set<number>();
      for (let t = 0; t < 4200; t++) {
        const a = audio.subarray((t % 10) * FRAME_SAMPLES).subarray(0, FRAME_SAMPLES);
        const { states, reply, tokens } = await stream.step(a, a);
        if (![...states, reply].every((values) => values.every(Number.isFinite)))
          expect.fail(`frame ${t}`);
        if (t >= 4100) late.add(tokens[8]);
      }
      expect(late.size).toBeGreaterThan(10);
      expect(device.counters).toMatchObject({ liveBytes, peakBytes: liveBytes });
      stream.dispose();
    },
  );
});

test("a tower is named after its checkpoint, and Moshi takes no conversation's clip", async () => {
  expect(speakingTower(model)).toMatchObject({
    name: 'personaplex',
    layers: 2,
    width: 32,
    speaks: true,
  });
  expect(listeningTower(moshi)).toMatchObject({ name: 'moshi', layers: 2, width: 32 });
  const a = voice(1, 2);
  expect(await runTower(listeningTower(moshi), a, a, { voice: voice(3, 8) })).toEqual(
    await runTower(listeningTower(moshi), a, a),
  );
});

test('a page reads the tokenizer and the voices, and speaks as Node does', async (context) => {
  needs(context, 'browser');
  const entry = fileURLToPath(new URL('personaplex.page.ts', import.meta.url));
  const found = await withPage(entry, FILES, (page) =>
    page.evaluate(`entry.talkFromServer(${JSON.stringify(Object.keys(FILES))})`),
  );
  const expected = await talk(FILES);
  expect(expected.map(({ text }) => text).join('')).not.toBe('');
  const words = (frames) => frames.map(({ text, tokens }) => [text, tokens]);
  expect(words(found)).toEqual(words(expected));
  expectClose(found[7].last, expected[7].last, 1e-4);
});

test('loudness is that of pyloudnorm', () => {
  const clips = [0, 1, 2].map((seed) =>
    Float32Array.from([...voice(seed, 25), ...voice(9, 25).map((x) => 0.03 * x)]),
  );
  expectClose(clips.map(loudness), parse(fixture('expected.json')).loudness, 1e-6);
});

test('a stream whose caches find no room leaves none of them behind', () => {
  const { liveBytes } = device.counters;
  const allocate = device.lasting.bind(device);
  // Two temporal blocks and two of depth, each with keys, values and positions.
  for (let room = 0; room < 12; room++) {
    let left = room;
    const lasting = vi.spyOn(device, 'lasting').mockImplementation((...args) => {
      if (left-- === 0) throw new Error('Out of memory.');
      return allocate(...args);
    });
    expect(() => speakingTower(moshi).open()).toThrow('Out of memory.');
    lasting.mockRestore();
    expect(device.counters.liveBytes).toBe(liveBytes);
  }
});

test('mistakes are refused at once, in words, and leave nothing behind', async () => {
  const { liveBytes } = device.counters;
  const saved = readVoice(fixture('voice.pt'));
  for (const [options, message] of [
    [{ voice: 'Ada' }, /no voice "Ada"; choose from NATF2, NATM0\./],
    [{ voice: new Float32Array(24_000) }, /silent or under 0.4 s/],
    [{ voice: voice(1, 4) }, /silent or under 0.4 s/],
    [{ voice: new Float32Array(121 * 24_000) }, /over 120 s/],
    [{ voice: voice(1, 8).fill(NaN, 5, 6) }, /NaN/],
    [{ voice: { ...saved, width: 16 } }, /another model/],
    [{ voice: { ...saved, frames: saved.frames.with(20, 2049) } }, /another model/],
    [{ role: 'x'.repeat(6001) }, /keep it to 6000/],
    [{ text: { temperature: -1 } }, /Sampling text/],
    [{ audio: { topK: 0 } }, /Sampling audio/],
  ] as const)
    expect(() => speakingTower(model, options)).toThrow(message);
  expect(() => speakingTower(moshi, { voice: 'NATF2' })).toThrow(/no voices.tgz/);
  expect(() => speakingTower(model).open({ seed: 0.5 })).toThrow(/integer seed/);

  const stream = listeningTower(moshi).open({ words: WORDS });
  const a = voice(1, 1);
  await expect(stream.step(a, a.subarray(1))).rejects.toThrow(
    /1920 samples of a voice, but got 1919/,
  );
  await expect(stream.step(a.with(0, Infinity), a)).rejects.toThrow(/NaN or infinite/);
  expect([await stream.step(a, a)]).toEqual(
    await runTower(listeningTower(moshi), a, a, { words: WORDS }),
  );
  stream.dispose();

  const abandoned = speakingTower(model, { voice: voice(1, 8) }).open();
  abandoned.dispose();
  await expect(abandoned.step(a, a)).rejects.toThrow(/freed|disposed/);
  expect(device.counters.liveBytes).toBe(liveBytes);
});
