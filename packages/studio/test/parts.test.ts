import { concat, encodeWav } from '@dyad/audio';
import { decodeAudio } from '@dyad/audio/decode';
import { expectClose, seeded } from '@dyad/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { listen } from '../src/page/jobs/listen.js';
import { openEasel } from '../src/page/stage/easels.js';
import { fit, Governor, LADDER } from '../src/page/stage/quality.js';
import { condense } from '../src/page/take.js';
import { attentionMap } from '../src/page/ui/attention-map.js';
import { barsOf } from '../src/page/ui/waveform.js';
import { sampleVoices } from './page.js';

afterEach(() => vi.unstubAllGlobals());

describe('recordings', () => {
  const [a, b] = sampleVoices(9, 14);
  const silence = new Float32Array(a.length);
  const mix = a.map((sample, i) => (sample + b[i]) / 2);
  const clip = (...sound) => ({ name: 'call', sound });
  const heard = async (...input) => {
    const { voices } = await listen(...input);
    return Promise.all(
      [voices.a, voices.b].map(async (wav) => (await decodeAudio(wav)).channels[0]),
    );
  };

  test.for([
    ['two channels', [clip(a, b)], [a, b]],
    [
      'two files, one shorter',
      [clip(a), clip(b.subarray(0, 24_000))],
      [a, b.map((x, i) => (i < 24_000 ? x : 0))],
    ],
    ['mono', [clip(mix)], [silence, mix]],
    ['one sound in both channels', [clip(mix, mix)], [silence, mix]],
    [
      'the same, inverted',
      [
        clip(
          mix,
          mix.map((x) => -x),
        ),
      ],
      [silence, mix],
    ],
  ])('%s', async ([, clips, expected]) => {
    expectClose(concat(await heard(clips)), concat(expected), 1e-4);
  });

  test('a mix is split by its turns', async () => {
    const turns =
      'WEBVTT\n\n00:00.000 --> 00:02.000\n<v One>So\n\n00:02.000 --> 00:05.000\n<v Two>Yes\n';
    const [first, second] = await heard([clip(mix)], new File([turns], 'who.vtt'));
    expectClose(first.subarray(0, 47_000), mix.subarray(0, 47_000), 1e-4);
    expect(second.subarray(0, 47_000).every((sample) => sample === 0)).toBe(true);
    expectClose(second.subarray(49_000), mix.subarray(49_000), 1e-4);
  });

  test('over an hour, or over two channels, is refused', async () => {
    const long = new Blob([encodeWav([new Float32Array(3_700_000)], 1000)]);
    await expect(listen([{ name: 'long', sound: long }])).rejects.toThrow(
      /^long: .*an hour at most/,
    );
    await expect(listen([clip(a, b, a)])).rejects.toThrow(/^call: .*3 channels/);
  });

  test('a lone peak shows in its own bar at any width', () => {
    const random = seeded(1);
    for (let round = 0; round < 100; round++) {
      const count = 10 + Math.floor(400 * random());
      const peaks = new Array(1000).fill(0);
      const at = Math.floor(1000 * random());
      peaks[at] = 0.5;
      const bars = barsOf(peaks, 0, 40, count);
      expect(bars).toHaveLength(count);
      expect(Math.abs(bars.indexOf(1) - (at * count) / 1000)).toBeLessThanOrEqual(1);
    }
  });
});

describe('the renderer', () => {
  test.for([
    [{}, true, 'has no WebGPU'],
    [{}, false, 'over HTTPS'],
    [{ gpu: { requestAdapter: async () => null } }, true, 'no graphics adapter'],
  ])('falls back to the CPU, and says why (%#)', async ([navigator, isSecure, words]) => {
    vi.stubGlobal('navigator', navigator);
    vi.stubGlobal('isSecureContext', isSecure);
    const { info } = await openEasel(null);
    expect(info).toMatchObject({ kind: 'cpu', advice: expect.stringContaining(words) });
  });

  test('settles within its budget on any device, despite stray slow frames', () => {
    const random = seeded(2);
    for (let device = 0; device < 50; device++) {
      const perPixel = 40 / (80_000 * 60 ** random());
      const cost = (rung) => perPixel * LADDER[rung].pixels;
      const governor = new Governor(Math.floor(LADDER.length * random()), 40);
      for (let frame = 0; frame < 1000; frame++)
        governor.record(frame % 97 === 0 ? 200 : cost(governor.rung));
      expect(cost(governor.rung)).toBeLessThanOrEqual(40);
      if (governor.rung > 0) expect(cost(governor.rung)).toBeGreaterThanOrEqual(20);
    }
  });

  test('tries a rung that is too slow ever more seldom', () => {
    const governor = new Governor(3, 40);
    let slow = 0;
    for (let frame = 0; frame < 10_000; frame++) {
      slow += Number(governor.rung < 3);
      governor.record(governor.rung < 3 ? 60 : 10);
    }
    expect(slow).toBeGreaterThan(0);
    expect(slow).toBeLessThan(30);
  });

  test('keeps the shape of the stage, and never enlarges it', () => {
    expect(fit({ width: 1600, height: 900 }, 360_000)).toEqual({ width: 800, height: 450 });
    expect(fit({ width: 300, height: 200 }, 360_000)).toEqual({ width: 300, height: 200 });
  });
});

test('a take keeps no more attention than can be shown', () => {
  const weights = new Float32Array(32 * 12 * 89);
  expect(condense({ blocks: 32, heads: 12, window: 89, weights }).weights).toHaveLength(32 * 40);
});

test('attention to speech of each age lies that far left of the diagonal', () => {
  const step = condense({
    blocks: 2,
    heads: 2,
    window: 2,
    weights: Float32Array.of(1, 0, 1, 0, 0.25, 0.75, 0.75, 0.25),
  });
  const steps = [step, step, step];
  expect([...attentionMap(steps, 0, 3)]).toEqual([0.75, 0, 0, 0.25, 0.75, 0, 0, 0.25, 0.75]);
  expect([...attentionMap(steps, 1, 3, 1)]).toEqual([0.5, 0, 0, 0.5, 0.5, 0, 0, 0, 0]);
});
