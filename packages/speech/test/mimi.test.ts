// Mimi against the packages that it is published for, and its streams against itself.
import { readFileSync } from 'node:fs';
import { concat, paddedSlice } from '@dyad/audio';
import { scope } from '@dyad/core-tensor';
import { FRAME_SAMPLES, Mimi, mimiTower, openModel, runTower } from '@dyad/speech/node';
import { expectClose, needs, noise, seeded, withPage } from '@dyad/testing';
import { describe, expect, test } from 'vitest';
import { onEachDevice } from '../../core-tensor/test/devices.js';
import { Memory } from '../src/mimi/memory.js';
import { encoder } from '../src/mimi/codec.js';
import { loadWeights } from '../src/mimi/weights.js';
import { encodeInChunks, fixture, tensorsOf, tinyMimi, voice, wasm } from './mimi-helpers.js';

/** The fixtures' 24 steps pass their window of 7 three times. */
const FRAMES = 12;
const voices = [voice(1, FRAMES), voice(2, FRAMES)];
const frameOf = (samples, i) => samples.subarray(i * FRAME_SAMPLES, (i + 1) * FRAME_SAMPLES);
const joined = (arrays) => arrays.flatMap((array) => [...array]);

const load = async (device, writer) => Mimi.load(device, await openModel(fixture(writer)));

/** Holds the tower's first frames to what the package that wrote a checkpoint gave. */
function expectFrames(frames, expected) {
  const [layers, , steps, width] = expected.states.shape;
  const row = ({ data }, index, length) => data.subarray(index * length, (index + 1) * length);
  const ofBoth = (values) => joined([0, 1].map(values));
  for (const [i, { states, tokens }] of frames.entries()) {
    expect([...tokens]).toEqual(ofBoth((who) => row(expected.codes, who * FRAMES + i, 8)));
    expect(states).toHaveLength(layers);
    for (const [layer, state] of states.entries()) {
      const later = (who) => row(expected.states, (2 * layer + who) * steps + 2 * i + 1, width);
      expectClose(state, ofBoth(later), 1e-4, `frame ${i}, layer ${layer}`);
    }
  }
}

onEachDevice((test) => {
  for (const writer of ['transformers', 'moshi']) {
    test(`a checkpoint of ${writer} gives its states, latents, codes and audio`, async (device) => {
      const expected = tensorsOf(`${writer}/expected.safetensors`);
      const mimi = await load(device, writer);
      const { codes, latents, states } = await encodeInChunks(mimi, voices, FRAMES);
      expectClose(concat(states), expected.states.data, 1e-4, 'states');
      expectClose(latents, expected.latents.data, 1e-4, 'latents');
      expect(codes).toEqual(expected.codes.data);
      expectClose(await mimi.decode(codes.subarray(0, FRAMES * 8)), expected.audio.data, 1e-4);
      mimi.dispose();
    });
  }

  test('the tower and the decoder give the same frame by frame', async (device) => {
    const expected = tensorsOf('moshi/expected.safetensors');
    const mimi = await load(device, 'moshi');
    const tower = mimiTower(mimi);
    expect(tower).toMatchObject({ name: 'mimi', layers: 2, width: 2 * 24 });
    const frames = await runTower(
      tower,
      ...voices.map((each) => each.subarray(0, 6 * FRAME_SAMPLES)),
    );
    expect(frames).toHaveLength(6);
    expectFrames(frames, expected);
    const decoding = mimi.decoding();
    for (const [i, { tokens }] of frames.entries())
      expectClose(
        await decoding.push(tokens.subarray(0, 8)),
        frameOf(expected.audio.data, i),
        1e-4,
      );
    for (const held of [decoding, mimi]) held.dispose();
  });

  test('a stream is as new after a reset, to the bit', async (device) => {
    const mimi = await tinyMimi(device);
    const [a, b] = [voice(1, 3), voice(2, 3)];
    const play = async ({ encoder, decoder }, samples) => {
      const results = [];
      for (let i = 0; i < 3; i++) {
        const frame = await scope(() => {
          const { codes, latents } = encoder.step(device.tensor(frameOf(samples, i), [1, 1920]));
          return device.read([latents, decoder.step(codes)]);
        });
        results.push(...frame);
      }
      return results;
    };
    const open = () => ({ encoder: mimi.encoder(), decoder: mimi.decoder() });
    const used = open();
    const first = await play(used, a);
    for (const half of Object.values(used)) half.reset();
    const second = await play(used, b);
    expect(second).toEqual(await play(open(), b));
    expect(second).not.toEqual(first);
  });
});

test("the tower's whole passes give what its steps do", async () => {
  const tower = mimiTower(await load(await wasm(), 'transformers'));
  const [a, b] = voices.map((each, seed) => concat([each, voice(seed, 7.3 + seed)]));
  const frames = [];
  for await (const frame of tower.extract({ a, b })) frames.push(frame);
  expectFrames(frames.slice(0, FRAMES), tensorsOf('transformers/expected.safetensors'));
  const stepped = await runTower(tower, a, b);
  expect(frames.map(({ tokens }) => tokens)).toEqual(stepped.map(({ tokens }) => tokens));
  const statesOf = (all) => concat(all.flatMap(({ states }) => states));
  expectClose(statesOf(frames), statesOf(stepped), 1e-5);
});

test('it runs in a browser on both back ends, from files at an address', async (context) => {
  needs(context, 'browser');
  const names = ['config.json', 'model.safetensors'];
  const files = names.map((name) => [
    `mimi/${name}`,
    readFileSync(fixture(`transformers/${name}`)),
  ]);
  const expected = tensorsOf('transformers/expected.safetensors');
  const entry = new URL('mimi.page.ts', import.meta.url).pathname;
  await withPage(entry, Object.fromEntries(files), async (page) => {
    for (const kind of ['wasm', 'webgpu']) {
      const { codes, audio } = await page.evaluate(
        ([kind, samples]) => globalThis.entry.echo(kind, '/mimi/', samples),
        [kind, [...voices[0].subarray(0, 2 * FRAME_SAMPLES)]],
      );
      expect(codes).toEqual([...expected.codes.data.subarray(0, 2 * 8)]);
      expectClose(audio, expected.audio.data.subarray(0, 2 * FRAME_SAMPLES), 1e-4, kind);
    }
  });
});

describe('a stream', () => {
  test('equals one pass in chunks of 1, 2 and 7 frames, past the released window', async () => {
    const mimi = await tinyMimi(await wasm(), { window: 250 });
    const audio = Float32Array.from(noise(3, 130 * FRAME_SAMPLES));
    const whole = await encodeInChunks(mimi, [audio], 130);
    for (const chunk of [1, 2, 7]) {
      const { latents, codes } = await encodeInChunks(mimi, [audio], chunk);
      expectClose(latents, whole.latents, 1e-5, `latents in chunks of ${chunk}`);
      expect(codes).toEqual(whole.codes);
    }
    // One key fewer, as a ring of only 250 slots leaves, would have been noticed.
    const narrower = await tinyMimi(mimi.device, { window: 249 });
    const { latents } = await encodeInChunks(narrower, [audio], 130);
    expect(() => expectClose(latents, whole.latents, 1e-4)).toThrow();
  });

  test('takes pieces of any length, both ways', async () => {
    const mimi = await tinyMimi(await wasm());
    const audio = [voice(4, 45).subarray(700), voice(5, 45).subarray(700)];
    const whole = await Promise.all(
      audio.map((each) => encodeInChunks(mimi, [paddedSlice(each, 0, 45 * FRAME_SAMPLES)], 45)),
    );
    const [encoding, decoding] = [mimi.encoding({ channels: 2 }), mimi.decoding()];
    const sound = await mimi.decode(whole[0].codes);
    for (const seed of [1, 2, 3]) {
      const random = seeded(seed);
      const pieces = [];
      for (let at = 0; at < audio[0].length;) {
        const [start, end] = [at, (at += Math.floor(random() ** 4 * 30 * FRAME_SAMPLES))];
        pieces.push(await encoding.push(audio.map((samples) => samples.subarray(start, end))));
      }
      pieces.push(await encoding.end());
      for (const channel of [0, 1])
        expect(joined(pieces.map((codes) => codes[channel]))).toEqual([...whole[channel].codes]);

      const heard = [];
      for (const [codes] of pieces) heard.push(await decoding.push(codes));
      expectClose(concat(heard), sound, 1e-5);
      decoding.reset();
    }
  });

  test('keeps the order of calls that nobody waits for', async () => {
    const mimi = await tinyMimi(await wasm());
    const [long, short] = [voice(1, 40), voice(2, 1)];
    const expected = await mimi.encode([concat([long, short]), short]);
    const [encoding, decoding] = [mimi.encoding(), mimi.decoding()];
    const calls = [
      encoding.push([long]),
      encoding.push([short]),
      encoding.end(),
      encoding.push([short]),
    ];
    expect(joined((await Promise.all(calls)).flat())).toEqual(joined(expected));
    const first = decoding.push(expected[0]);
    decoding.reset();
    expect(await decoding.push(expected[1])).toEqual(await mimi.decode(expected[1]));
    expect(await first).toEqual(await mimi.decode(expected[0]));
  });

  test('runs for 4,200 frames in the same memory, and is then as exact as at first', async () => {
    const device = await wasm();
    const mimi = await tinyMimi(device, { layers: 1, window: 4 });
    const [encoding, decoding] = [mimi.encoding(), mimi.decoding()];
    const loop = voice(6, 10);
    const lap = async () => {
      const audio = [];
      for (let i = 0; i < 10; i++)
        audio.push(await decoding.push((await encoding.push([frameOf(loop, i)]))[0]));
      return concat(audio);
    };
    // By the third lap, the silence before the first is out of both halves' reach.
    await lap();
    await lap();
    const [early, counted] = [await lap(), { ...device.counters }];
    for (let laps = 3; laps < 419; laps++) await lap();
    expectClose(await lap(), early, 1e-5);
    const { liveBytes, peakBytes, readbacks } = device.counters;
    expect([liveBytes, peakBytes]).toEqual([counted.liveBytes, counted.peakBytes]);
    expect(readbacks - counted.readbacks).toBe(2 * 4170);
  });

  test('gives the same from position 1,000,000 as from 0', async () => {
    const device = await wasm();
    const weights = await loadWeights(device, await openModel(fixture('moshi')), {});
    // The one integer that a stream remembers outside its caches is where its next steps are.
    class Late extends Memory {
      variable(initial) {
        return super.variable(
          initial instanceof Int32Array ? initial.map((at) => at + 1e6) : initial,
        );
      }
    }
    const memory = new Late(device, { frames: FRAMES });
    const late = encoder(memory, weights.encoder, weights.config);
    const latents = await late.step(device.tensor(voices[0], [1, voices[0].length])).latents.read();
    const { data } = tensorsOf('moshi/expected.safetensors').latents;
    expectClose(latents, data.subarray(0, latents.length), 1e-4);
    const cache = memory.states.find((state) => state.positions);
    expect(Math.max(...(await cache.positions.read()))).toBe(1e6 + 2 * FRAMES - 1);
  });

  test.each([16_000, 44_100, 48_000])(
    'hears a tone at %i Hz in blocks of 128 as the tone at 24 kHz',
    async (sampleRate) => {
      const mimi = await tinyMimi(await wasm());
      // It fades in and out, so that it has nothing above any of the rates' bands.
      const tone = (rate) =>
        Float32Array.from(
          { length: 2 * rate },
          (_, i) =>
            0.5 * Math.sin((Math.PI * i) / (2 * rate)) * Math.sin((2 * Math.PI * 440 * i) / rate),
        );
      const [samples, stream, codes] = [tone(sampleRate), mimi.encoding({ sampleRate }), []];
      for (let at = 0; at < samples.length; at += 128)
        codes.push(...(await stream.push([samples.subarray(at, at + 128)]))[0]);
      codes.push(...(await stream.end())[0]);

      expect(codes).toHaveLength(25 * 8);
      expect(codes).toEqual([...(await mimi.encode([samples], sampleRate))[0]]);
      const [right, wrong] = await mimi.encode([tone(24_000), samples]);
      const share = (other) => codes.filter((code, i) => code === other[i]).length / codes.length;
      expect(share(right)).toBeGreaterThan(0.95);
      expect(share(wrong)).toBeLessThan(0.6);
    },
  );

  test('refuses what it cannot take, and goes on as if it had not been given', async () => {
    const device = await wasm();
    const mimi = await tinyMimi(device);
    const [encoding, decoding, tower] = [mimi.encoding(), mimi.decoding(), mimiTower(mimi).open()];
    const [frame, broken] = [voice(1, 1), voice(1, 1).fill(NaN, 5, 6)];
    await expect(encoding.push([broken])).rejects.toThrow(/NaN/);
    await expect(encoding.push([frame, frame])).rejects.toThrow(/1 equally long channels/);
    await expect(tower.step(frame, broken)).rejects.toThrow(/NaN/);
    await expect(tower.step(frame, frame.subarray(1))).rejects.toThrow(/1920 and 1919/);
    await expect(decoding.push([1, 2, 3])).rejects.toThrow(/8 codes for each frame/);
    for (const code of [-1, 64, 0.5, NaN])
      await expect(decoding.push(Array(8).fill(code))).rejects.toThrow(/from 0 to 63/);
    expect(() => mimi.encoder().step(device.zeros([1, 3840]))).toThrow(/float32\[1, 1920\]/);
    expect(() => mimi.encoding({ channels: 0 })).toThrow(/at least 1/);
    expect(() => mimi.encoding({ sampleRate: 0 })).toThrow(/sample rate/);

    const [codes] = await mimi.encode([frame]);
    expect(await encoding.push([frame])).toEqual([codes]);
    expect((await tower.step(frame, frame)).tokens.subarray(8)).toEqual(codes);
    expect(await decoding.push(codes)).toEqual(await mimi.decode(codes));
  });
});

test('clips of unequal length give the same codes together as alone', async () => {
  const device = await wasm();
  const mimi = await tinyMimi(device);
  const lengths = [1920, 1, 24_000, 0, 1921, 1919];
  const clips = lengths.map((length, seed) => Float32Array.from(noise(seed, length)));
  const together = await mimi.encode(clips);
  expect(together.map((codes) => codes.length / 8)).toEqual([1, 1, 13, 0, 2, 1]);
  for (const [i, clip] of clips.entries()) expect(await mimi.encode([clip])).toEqual([together[i]]);
});

test("both halves can be part of a caller's recording", async () => {
  const device = await wasm();
  const mimi = await tinyMimi(device);
  const [encoder, decoder] = [mimi.encoder(), mimi.decoder()];
  const input = device.zeros([1, FRAME_SAMPLES]);
  const echo = device.record(() => decoder.step(encoder.step(input).codes));
  const samples = voice(1, 3);
  const expected = await mimi.decode((await mimi.encode([samples]))[0]);
  for (let take = 0; take < 2; take++) {
    for (let i = 0; i < 3; i++) {
      input.write(frameOf(samples, i));
      expectClose(await echo.replay().read(), frameOf(expected, i), 1e-5);
    }
    for (const half of [encoder, decoder]) half.reset();
  }
});

test('the tower leaves its states on its own device if asked, and all memory comes back', async () => {
  const [device, other] = [await wasm(), await wasm()];
  const before = device.counters.liveBytes;
  const mimi = await tinyMimi(device);
  const [kept, read] = scope(() =>
    [device, other].map((keepOn) => mimiTower(mimi).open({ keepOn })),
  );
  for (let i = 0; i < 2; i++) {
    const heard = voices.map((samples) => frameOf(samples, i));
    const [here, there] = [await kept.step(...heard), await read.step(...heard)];
    expect([here.states, there.deviceStates]).toEqual([[], undefined]);
    expect(await device.read(here.deviceStates)).toEqual(there.states);
  }
  await mimi.decode(joined(await mimi.encode([voice(1, 1), voice(2, 40)])));
  for (const held of [kept, read, mimi]) held.dispose();
  expect(device.counters.liveBytes).toBe(before);
});
