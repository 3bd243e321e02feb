// A tower that speaks, between the worklet's two ends: a microphone's blocks in, a loudspeaker's out.
import { concat } from '@dyad/audio';
import { createDevice } from '@dyad/core-tensor';
import { MotionStream } from '@dyad/dyaplex';
import { speakingTower } from '@dyad/speech';
import { babble, expectClose, seeded } from '@dyad/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Capture } from '../src/live/capture.js';
import { Engine, MOST_WAITING } from '../src/live/engine.js';
import { Replies } from '../src/live/replies.js';
import { echoTower, tinyModel } from './tiny.js';
import { loadSpeech, modelFor } from './towers.js';

const device = await createDevice({ kind: 'wasm' });
const RATE = 48_000;
/** 4 ms. */
const BLOCK = 192;

/** 110 Hz, which is at another phase at the edge of each reply. */
const hum = (rate, from, length) =>
  new Float32Array(length).map((_, i) => 0.5 * Math.cos((2 * Math.PI * 110 * (from + i)) / rate));
const steepest = (samples) =>
  samples.reduce((most, x, i) => Math.max(most, Math.abs(x - (samples[i - 1] ?? 0))), 0);
/** The hum's own slope, and that of a fade over 5 ms. A cut would be fifty times this. */
const smooth = (rate) => (0.5 * (2 * Math.PI * 110 + 200)) / rate;

/** The agent's three threads on a simulated clock. */
async function live(stream, microphone) {
  vi.useFakeTimers({ now: 0 });
  const replies = new Replies(RATE);
  const result = {
    steps: [],
    skipped: 0,
    longestQueue: 0,
    played: new Float32Array(microphone.length),
  };
  const engine = new Engine(stream, (message) => {
    if (message.type === 'failed') result.failure = message.message;
    if (message.type === 'overrun') result.skipped += message.seconds;
    if (message.type !== 'step') return;
    const { step } = message;
    result.steps.push({ ...step, heardAt: Date.now() / 1000 + replies.delay });
    replies.add(step.reply);
    result.longestQueue = Math.max(result.longestQueue, replies.delay);
  });
  const capture = new Capture(RATE, 0, (hop) => {
    capture.acknowledge(1);
    engine.hear(hop);
  });
  for (let at = 0; at < microphone.length; at += BLOCK) {
    const output = result.played.subarray(at, at + BLOCK);
    replies.mixInto(output);
    capture.push(microphone.subarray(at, at + BLOCK), output);
    await vi.advanceTimersByTimeAsync(4);
  }
  stream.dispose();
  expect(result.failure).toBeUndefined();
  return result;
}
afterEach(() => void vi.useRealTimers());

/** Runs a tower that hums, and takes `milliseconds(step)` over each step. */
function humming(seconds, milliseconds, isSilent = () => false) {
  const open = (_, at = 0) => ({
    async step(a, b) {
      await new Promise((resume) => setTimeout(resume, milliseconds(at)));
      const reply = isSilent(at) ? new Float32Array(1920) : hum(24_000, 1920 * at, 1920);
      at++;
      return { ...echoTower.open().step(a, b), reply };
    },
  });
  const speech = { ...echoTower, speaks: true, open };
  const stream = new MotionStream(tinyModel(device), { speech, mode: 'agent' });
  return live(stream, new Float32Array(seconds * RATE));
}
const lateness = ({ heardAt, time }) => heardAt - (time + 0.08);

describe('a tower that speaks', () => {
  test('and keeps up, however unevenly, is played whole and without a seam', async () => {
    const random = seeded(1);
    const { played, skipped } = await humming(4, () => 30 + 25 * random());
    const heard = played.subarray(played.findIndex(Boolean));
    expectClose(heard.subarray(480), hum(RATE, 480, heard.length - 480), 1e-3);
    expect(heard.length / RATE).toBeGreaterThan(3.8);
    expect(skipped).toBe(0);
  });

  test('and takes 100 ms a step stays close behind for 30 s, says so, and never clicks', async () => {
    const { steps, played, skipped, longestQueue } = await humming(30, () => 100);
    expect(Math.max(...steps.map(lateness))).toBeLessThan(0.101 * (1 + MOST_WAITING) + 0.04);
    expect(longestQueue).toBeLessThan(0.12);
    expect(skipped).toBeGreaterThan(5.5);
    expect(Math.abs(30 - skipped - 0.08 * steps.length)).toBeLessThan(0.08 * (2 + MOST_WAITING));
    expect(steepest(played)).toBeLessThan(smooth(RATE));
    const sounding = played.filter(Boolean).length / RATE;
    expect(sounding).toBeCloseTo(0.08 * steps.length, 0);
  });

  test('and stalls once makes the time up in its next pause, and cuts no word for it', async () => {
    const isSilent = (step) => step >= 25 && step < 35;
    const { steps, played } = await humming(4, (step) => (step === 10 ? 220 : 10), isSilent);
    expect(lateness(steps[24])).toBeGreaterThan(0.2);
    expect(lateness(steps.at(-1))).toBeLessThan(0.13);
    const spoken = played.subarray(0, Math.round(steps[25].heardAt * RATE));
    expect(spoken.filter(Boolean).length / RATE).toBeCloseTo(25 * 0.08, 1);
  });
});

test.for([16_000, 24_000, 44_100, 48_000])(
  'replies that come at any times never click at %d Hz',
  (rate) => {
    const random = seeded(rate);
    const replies = new Replies(rate);
    let sent = 0;
    const blocks = Array.from({ length: 3000 }, () => {
      if (random() < (0.8 * 128) / (0.08 * rate)) replies.add(hum(24_000, 1920 * sent++, 1920));
      const output = new Float32Array(128);
      replies.mixInto(output);
      return output;
    });
    expect(steepest(concat(blocks))).toBeLessThan(smooth(rate));
    expect(steepest(concat(blocks))).toBeGreaterThan(smooth(rate) / 2);
  },
);

test('a reply that is NaN or deafening is played within bounds, over what `speak` plays', () => {
  const replies = new Replies(24_000);
  replies.add(new Float32Array(1920).map((_, i) => [NaN, 1e9, -Infinity][i % 3]));
  const output = new Float32Array(4000).fill(0.25);
  replies.mixInto(output);
  expect([Math.min(...output), Math.max(...output)]).toEqual([-0.75, 1.25]);
});

test.for(['f32', 'q4'])(
  'at %s, what a microphone hears in step 10 changes all that follows and nothing before',
  async (precision) => {
    const speech = speakingTower(await loadSpeech(device, precision));
    const model = await modelFor(device, speech);
    const usual = Float32Array.from(babble(1, 1.6, RATE));
    // The resampler looks ahead by under a millisecond.
    const [from, to] = [0.801 * RATE, 0.879 * RATE];
    const other = usual.map((x, i) => (i >= from && i < to ? 0.5 * Math.sin(i / 9) : x));
    const answer = async (microphone) => {
      const { steps } = await live(
        new MotionStream(model, { speech, seed: 3, mode: 'agent' }),
        microphone,
      );
      expect(steps).toHaveLength(19);
      return steps;
    };
    const [first, second] = [await answer(usual), await answer(other)];
    for (const field of ['reply', 'text', 'b']) {
      const [x, y] = [first, second].map((steps) => steps.map((step) => step[field]));
      expect(y.slice(0, 10), field).toEqual(x.slice(0, 10));
      expect(y.slice(10), field).not.toEqual(x.slice(10));
    }
  },
);
