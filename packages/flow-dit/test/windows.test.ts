// Recordings of any length: their frames, their seams and their memory.
import { Random } from '@dyad/core-tensor';
import { animateFlow, streamFlow } from '@dyad/flow-dit';
import { checkMotion, JOINT, jointPositions, sliceMotion } from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { drawNoise } from '../src/crops.js';
import { sampleWindow } from '../src/flow.js';
import { Hearing, Listener } from '../src/hearing.js';
import {
  device,
  elbowOf,
  FPS,
  learn,
  mean,
  performer,
  tinyConfig,
  tinyModel,
  tower,
  twoOf,
  USUAL,
  wander,
} from './planted.js';

const model = tinyModel(['speech', 'partnerBody']);
const talk = twoOf((random) => performer({ voice: wander(random) }))(new Random(0));
const opening = (samples) => ({
  a: talk.a.audio.subarray(0, samples),
  b: talk.b.audio.subarray(0, samples),
});

function chunked({ a, b }, size) {
  return {
    samples: a.length,
    async *[Symbol.asyncIterator]() {
      for (let at = 0; at < a.length; at += size)
        yield { a: a.subarray(at, at + size), b: b.subarray(at, at + size) };
    },
  };
}

test('motion lasts as long as the audio at any rate, however the audio is cut', async () => {
  const rates = fc.constantFrom(0.5, 7, 24, 29.97, 30, 120);
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 100_000 }),
      fc.integer({ min: 500, max: 30_000 }),
      rates,
      async (samples, size, fps) => {
        const whole = await animateFlow(model, opening(samples), { speech: tower, fps });
        expect(whole.b.frames).toBe(Math.max(1, Math.round((samples / 24_000) * fps)));
        for (const motion of Object.values(whole)) checkMotion(motion);
        let frames = 0;
        for await (const { a, b } of streamFlow(model, chunked(opening(samples), size), {
          speech: tower,
          fps,
        })) {
          expect({ a, b }).toEqual({
            a: sliceMotion(whole.a, frames, frames + b.frames),
            b: sliceMotion(whole.b, frames, frames + b.frames),
          });
          frames += b.frames;
        }
        expect(frames).toBe(whole.b.frames);
      },
    ),
    { seed: 1, numRuns: 15 },
  );
});

test('a higher frame rate adds frames between the same ones, and a seed repeats', async () => {
  const play = async (options) =>
    (await animateFlow(model, opening(96_000), { speech: tower, ...options })).b;
  const [own, triple] = [await play({ fps: FPS }), await play({ fps: 3 * FPS })];
  expectClose(
    elbowOf(triple).filter((_, frame) => frame % 3 === 0),
    elbowOf(own),
    1e-4,
  );
  expect(await play({ fps: FPS })).toEqual(own);
  for (const change of [{ seed: 1 }, { steps: 2 }, { guidance: 2 }, { solver: 'midpoint' }]) {
    expect(await play({ fps: FPS, ...change })).not.toEqual(own);
  }
});

test('the feet stay planted whatever the upper body does', async () => {
  const { b } = await animateFlow(model, opening(48_000), { speech: tower });
  const { data } = jointPositions(b);
  for (const joint of [JOINT.left_ankle, JOINT.right_ankle, JOINT.left_foot, JOINT.right_foot]) {
    const at = (frame) => data.subarray((frame * 55 + joint) * 3).subarray(0, 3);
    for (let frame = 1; frame < b.frames; frame++) expectClose(at(frame), at(0), 1e-4);
  }
});

test('a stream reads only a window ahead, and holds no more as it goes', async () => {
  let read = 0;
  const step = new Float32Array(1920);
  const hours = {
    samples: 1000 * 3600 * 24_000,
    async *[Symbol.asyncIterator]() {
      try {
        for (; ; read += 0.08) yield { a: step, b: step };
      } finally {
        read = NaN;
      }
    },
  };
  const { liveBytes } = device.counters;
  let [made, peak] = [0, 0];
  for await (const { b } of streamFlow(model, hours, { speech: tower })) {
    made += b.frames / b.fps;
    peak ||= device.counters.peakBytes;
    expect(read - made).toBeLessThan(1);
    expect(device.counters).toMatchObject({ liveBytes, peakBytes: peak });
    if (made > 40) break;
  }
  expect(read, 'the source is closed').toBeNaN();
});

test('audio that ends before the length it declared is an error', async () => {
  const short = { ...chunked(opening(24_000), 5000), samples: 48_000 };
  await expect(animateFlow(model, short, { speech: tower })).rejects.toThrow(
    'length that it declared',
  );
});

test('speech goes from 12.5 to 30 frames a second without a lag, and is forgotten when passed', async () => {
  const conditions = { speech: USUAL.speech, speechTokens: USUAL.speechTokens };
  const listener = new Listener([{ speechTower: tower.name, conditions }], tower);
  const [states, tokens] = listener.hearings[0].values();
  const span = { start: 30, frames: 30, fps: 30 };
  for (let step = 0; step < Hearing.stepsFor(span); step++) {
    // A's voice is the time at the step's middle, and B's a token that tells the step.
    const [a, b] = [(step + 0.5) * 0.08, (step % 8) / 4 - 0.9].map((x) =>
      new Float32Array(1920).fill(x),
    );
    await listener.hear(a, b);
  }
  for (const hearing of [states, tokens]) hearing.forgetBefore(30, 30);
  const column = ({ values }, c) => [...values].filter((_, i) => i % 2 === c);
  const frames = Array.from({ length: 30 }, (_, i) => 30 + i);
  expectClose(
    column(states.track(span), 0),
    frames.map((frame) => frame / 30),
    1e-6,
  );
  expect(column(tokens.track(span), 1)).toEqual(
    frames.map((frame) => Math.floor((5 * frame) / 12) % 8),
  );
  expect(states.rows.length).toBeLessThan(16);
});

test('acceleration where windows meet is like that elsewhere, though no voice says what comes next', async () => {
  // The overlap lasts 1.3 s, as the starter's does.
  const aimless = twoOf((random) => performer({ elbow: wander(random, 1) }));
  const free = await learn(
    tinyConfig(['ownSpeech'], { frames: 29, overlap: 13, layers: 2, changeWeight: 10 }),
    aimless,
    { steps: 900 },
  );
  const silence = new Float32Array(100 * 24_000);
  const elbow = elbowOf(
    (await animateFlow(free, { a: silence, b: silence }, { speech: tower, fps: FPS })).b,
  );
  const bends = elbow.slice(2).map((next, i) => Math.abs(next - 2 * elbow[i + 1] + elbow[i]));
  const byPhase = Array.from({ length: 16 }, (_, phase) =>
    mean(bends.filter((_, i) => (i + 1) % 16 === phase)),
  );
  const elsewhere = mean(byPhase.slice(14));
  expect(mean(byPhase.slice(0, 14))).toBeLessThan(1.2 * elsewhere);
  expect(Math.max(...byPhase)).toBeLessThan(1.5 * elsewhere);

  // Windows that are simply put end to end jump by far more.
  const random = new Random(0);
  const jumps = [];
  for (let take = 0; take < 20; take++) {
    const { values } = await sampleWindow(
      free,
      drawNoise(29, 258, random),
      {},
      free.config.sampling,
    );
    // The sine of the elbow's angle, which `elbowOf` doubles.
    jumps.push(2 * values[12 * 258 + 6 * 7 + 2]);
  }
  expect(mean(jumps.slice(1).map((x, i) => Math.abs(x - jumps[i])))).toBeGreaterThan(3 * elsewhere);
});
