import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createDevice } from '@dyad/core-tensor/node';
import { MotionStream } from '@dyad/dyaplex';
import { createMotion } from '@dyad/smplx';
import { babble, needs } from '@dyad/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Capture } from '../src/live/capture.js';
import { Engine, MOST_WAITING } from '../src/live/engine.js';
import { openModel } from '../src/live/open-model.js';
import { Poses } from '../src/live/poses.js';
import { echoTower, tinyListener, tinyModel } from './tiny.js';

/** An engine over a model that takes `milliseconds` of simulated time for each step. */
function simulate(milliseconds, step = () => {}) {
  vi.useFakeTimers({ now: 0 });
  const [inputs, messages] = [[], []];
  const stream = {
    async step(input) {
      inputs.push(input);
      step();
      await new Promise((resume) => setTimeout(resume, milliseconds));
      return { b: createMotion(2, 25), tokens: new Int32Array() };
    },
  };
  const engine = new Engine(stream, (message) =>
    messages.push({ ...message, at: Date.now() / 1000 }),
  );
  const pass = async (hops, each = () => {}) => {
    for (let hop = 0; hop < hops; hop++) {
      const time = Date.now() / 1000;
      await vi.advanceTimersByTimeAsync(20);
      each(hop);
      engine.hear({ time, a: new Float32Array(480).fill(1e-6 * hop), b: new Float32Array(480) });
    }
  };
  const all = (type) => messages.filter((message) => message.type === type);
  const skipped = () => all('overrun').reduce((sum, { seconds }) => sum + seconds, 0);
  return { engine, inputs, pass, all, skipped };
}

describe('in simulated time', () => {
  afterEach(() => void vi.useRealTimers());

  test('a model that keeps up is given every sample in order, and nothing is reported', async () => {
    const { inputs, pass, all } = simulate(70);
    await pass(400);
    expect(inputs).toHaveLength(100);
    inputs.forEach(({ a }, step) => expect(a[1919]).toBeCloseTo(1e-6 * (4 * step + 3), 9));
    expect(all('overrun')).toEqual([]);
  });

  test('one that takes 100 ms a step stays close behind for 30 s, and reports all that it skips', async () => {
    const { pass, all, skipped } = simulate(100);
    await pass(1500);
    await vi.runAllTimersAsync();
    const steps = all('step');
    expect(Math.max(...steps.map(({ at, step }) => at - step.time))).toBeLessThan(
      0.08 + 0.101 * (1 + MOST_WAITING),
    );
    expect(skipped()).toBeCloseTo(30 - 0.08 * steps.length);
    expect(skipped()).toBeGreaterThan(5);
    expect(skipped()).toBeLessThan(7);
    // Mouths never wait for the body.
    expect(all('faces')).toHaveLength(1500);
  });

  test('sound that the worklet dropped is an overrun, and a pause between runs is not', async () => {
    const { engine, pass, all, skipped } = simulate(1);
    await pass(6);
    await vi.advanceTimersByTimeAsync(1000);
    await pass(6);
    expect(skipped()).toBeCloseTo(1.04);
    await vi.advanceTimersByTimeAsync(1000);
    engine.restart();
    await pass(5);
    expect(skipped()).toBeCloseTo(1.04);
    expect(all('step').map(({ step }) => step.time)).toEqual([0, 1.12, 2.24]);
  });

  test('the user is seen at the rate of the model, until the camera has been silent for half a second', async () => {
    const { engine, inputs, pass } = simulate(1);
    await pass(4);
    await pass(8, (hop) => {
      const motion = createMotion(1, 50);
      motion.pelvis[0] = hop;
      engine.see({ motion, upperBodyOnly: hop > 3 });
    });
    await pass(28);
    const seen = inputs.map(({ partner }) => partner && [partner.pelvis[0], partner.pelvis[3]]);
    expect(seen).toEqual([undefined, [1, 3], [5, 7], ...Array(6).fill([7, 7]), undefined]);
    expect(inputs[1]).toMatchObject({ upperBodyOnly: false, partner: { fps: 25, frames: 2 } });
    expect(inputs[2].upperBodyOnly).toBe(true);
  });

  test('a model that fails is reported once, and not tried again', async () => {
    const { inputs, pass, all } = simulate(1, () => {
      throw new Error('The device was lost.');
    });
    await pass(20);
    expect(all('failed')).toMatchObject([{ message: 'The device was lost.' }]);
    expect(inputs).toHaveLength(1);
  });
});

test('ten minutes from samples to poses leave the heap and the device flat', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const device = await createDevice({ kind: 'wasm' });
  const stream = new MotionStream(tinyModel(device), { speech: echoTower, mode: 'agent' });
  const poses = new Poses(createMotion(1, 25), 1);
  poses.running = true;
  let steps = 0;
  const engine = new Engine(stream, (message) => {
    if (message.type === 'faces') return poses.addFaces(message.time, message.faces);
    poses.addStep(message.step);
    steps++;
  });
  const capture = new Capture(24_000, 0, (hop) => {
    capture.acknowledge(1);
    engine.hear(hop);
  });
  const sound = Float32Array.from(babble(1, 8, 24_000));
  const used = [];
  for (let step = 1; step <= 7500; step++) {
    const at = 1920 * (step % 50);
    engine.see({ motion: createMotion(1, 30) });
    capture.push(sound.subarray(at, at + 1920), sound.subarray(at + 96_000, at + 97_920));
    do await sleep();
    while (steps < step);
    poses.at(step * 0.08, step * 0.08);
    if (step !== 1500 && step !== 7500) continue;
    collect();
    await sleep(50);
    collect();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    used.push({ host: heapUsed + arrayBuffers, device: device.counters.liveBytes });
  }
  expect(used[1].device).toBe(used[0].device);
  // Keeping even one frame of each step would add 5 MB.
  expect(used[1].host - used[0].host).toBeLessThan(1e6);
  expect(poses.at(600, 600).motion.rotations.every(Number.isFinite)).toBe(true);
});

test('`auto` leaves a GPU that cannot keep up for WASM, and says why', async (context) => {
  needs(context, 'webgpu');
  const gpu = await createDevice({ kind: 'webgpu' });
  const read = gpu.read.bind(gpu);
  // Whatever the adapter, each of its steps seems to take a minute.
  const now = performance.now.bind(performance);
  let lost = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now() + lost);
  gpu.read = (tensors) => ((lost += 60_000), read(tensors));
  const { model, device } = await openModel(await tinyListener(), 'auto', async ({ kind }) =>
    kind === 'auto' ? gpu : createDevice({ kind }),
  ).finally(() => vi.restoreAllMocks());
  expect(model.device.kind).toBe('wasm');
  expect(device.reason).toMatch(/took \d+ ms on WebGPU and \d+ ms on WASM/);
  expect(() => gpu.zeros([1])).toThrow('disposed');
});
