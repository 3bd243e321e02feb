// A DyaPlex frame at full context on WebGPU, beside the floors that its dispatches and its bytes imply.
import { parseArgs } from 'node:util';
import { add, copyInto, createDevice, formatBytes, Initializer } from '@dyad/core-tensor/node';
import { mul, packedBytes, Random, reshape, scope, slice } from '@dyad/core-tensor/node';
import type { Device, Precision } from '@dyad/core-tensor/node';
import { DECODINGS, DyaPlex, MotionStream, PRESETS, type Mode } from '@dyad/dyaplex';
import { FRAME_SAMPLES, type SpeechTower } from '@dyad/speech';
import { copyRateOnGpu } from './harness/bandwidth.js';
import { openDawn } from './harness/dawn.js';
import { measureInTurn, median } from './harness/measure.js';

const TIMED_FRAMES = 25;
const CHAIN = 2000;

const { values: flags } = parseArgs({
  options: {
    size: { type: 'string' },
    precision: { type: 'string', default: 'f16' },
    profile: { type: 'boolean' },
  },
});
const precision = flags.precision as Precision;
const random = new Random(1);
const noise = (size: number): Float32Array =>
  new Float32Array(size).map(() => random.uniform(-1, 1));

/** Of dispatches that do next to nothing, each waiting for the last, replayed as a frame's are. */
async function dispatchMs(device: Device): Promise<number> {
  const first = device.zeros([1]);
  const chain = device.record(() => {
    let x = first;
    for (let i = 0; i < CHAIN; i++) x = add(x, first);
  });
  const job = { run: () => chain.replay(), finish: () => device.read([]) };
  const [ms] = await measureInTurn([job]);
  chain.dispose();
  return ms / CHAIN;
}

/** Drawing 700 million numbers would take longer than all the rest, so weights are cut from one draw. */
function randomise(model: DyaPlex): void {
  const weights = Object.values(model.state()).filter(({ shape }) => shape.length > 1);
  const pool = model.device.tensor(
    noise(Math.max(...weights.map(({ size }) => size)) + weights.length),
  );
  weights.forEach((weight, i) =>
    scope(() => {
      const values = mul(
        slice(pool, 0, i, i + weight.size),
        (weight.size / weight.shape[0]) ** -0.5,
      );
      copyInto(weight, reshape(values, weight.shape));
    }),
  );
  pool.dispose();
}

/** The weights and caches that a frame reads, each as often as it must. Call it before packing. */
function bytesAFrame(model: DyaPlex, mode: Mode): number {
  const { tower, codec, config } = model;
  const { heads, crossHeads, headDim, width, motionWindow, speechWindow, blocks } = config.tower;
  const weights = (names: RegExp): number =>
    Object.entries(tower.parameters())
      .filter(([name, { shape }]) => names.test(name) && shape.length === 2)
      .reduce((sum, [, { shape }]) => sum + packedBytes(shape, precision), 0);
  const people = mode === 'both' ? 2 : 1;
  const draws = people * tower.layout.drawn.length;
  const passes = tower.depth ? people : draws + 1;
  const keys = tower.depth ? Math.ceil(motionWindow / tower.layout.turnLength) : motionWindow;
  const cached = 2 * blocks * headDim * (keys * heads + speechWindow * crossHeads);
  const once = weights(/speech\.(key|value)/);
  const codecValues = Object.values(codec.state()).reduce((sum, { size }) => sum + size, 0);
  return (
    once +
    passes * (weights(/^(blocks|input)\./) - once + cached * (precision === 'f32' ? 4 : 2)) +
    people * weights(/^depth\.inputs/) +
    draws *
      (weights(/^depth\.blocks/) + packedBytes([config.codec.codebookSize, width], precision)) +
    4 * codecValues
  );
}

async function timeFrames(model: DyaPlex, mode: Mode) {
  const { device, config, tower } = model;
  const { speechTower: name, speechWidth: width, blocks: layers } = config.tower;
  const states = Array.from({ length: layers }, () => noise(width));
  const speech: SpeechTower = { name, width, layers, open: () => ({ step: () => ({ states }) }) };
  const stream = new MotionStream(model, { mode, speech });
  const voice = new Float32Array(FRAME_SAMPLES);
  const step = (): Promise<unknown> => stream.step({ a: voice, b: voice });
  for (let held = 0; held < config.tower.motionWindow; held += tower.layout.stepLength)
    await step();

  const { counters } = device;
  counters.peakBytes = counters.liveBytes;
  const before = { ...counters };
  const times = [];
  while (times.length < TIMED_FRAMES) {
    const start = performance.now();
    await step();
    times.push(performance.now() - start);
  }
  const result = {
    ms: median(times),
    slowest: Math.max(...times),
    dispatches: (counters.dispatches - before.dispatches) / TIMED_FRAMES,
    readbacks: (counters.readbacks - before.readbacks) / TIMED_FRAMES,
    allocated: counters.peakBytes - before.liveBytes,
    kernels: flags.profile ? await device.profile(step) : [],
  };
  stream.dispose();
  return result;
}

const device = await createDevice({ kind: 'webgpu', gpu: await openDawn() });
const { name, software } = device.info;
const size = flags.size ?? (software ? 'starter' : 'paper');
if (size !== 'paper' && size !== 'starter') throw new Error('--size is paper or starter.');
const copyRate = await copyRateOnGpu(device.gpu as GPUDevice, software);
const perDispatch = await dispatchMs(device);
console.log(`${name}${software ? ' (software, which says nothing of a GPU)' : ''}`);
console.log(
  `A dispatch takes ${(1000 * perDispatch).toFixed(1)} µs, and a copy moves ${copyRate.toFixed(0)} GB/s.`,
);
console.log(`The ${size} preset in ${precision}, with random weights:`);

for (const decoding of DECODINGS) {
  const { codec, tower } = PRESETS[size];
  const model = new DyaPlex(new Initializer(device, 'blank'), {
    codec,
    tower: { ...tower, decoding },
  });
  randomise(model);
  const bytes = { agent: bytesAFrame(model, 'agent'), both: bytesAFrame(model, 'both') };
  model.tower.pack(precision);
  device.trim();
  for (const mode of ['agent', 'both'] as const) {
    const { ms, slowest, dispatches, readbacks, allocated, kernels } = await timeFrames(
      model,
      mode,
    );
    const facts = [
      `${ms.toFixed(1)} ms a frame (slowest ${slowest.toFixed(1)})`,
      `${dispatches} dispatches (floor ${(dispatches * perDispatch).toFixed(1)} ms)`,
      `${formatBytes(bytes[mode])} read (floor ${(bytes[mode] / copyRate / 1e6).toFixed(1)} ms)`,
      `${readbacks} readback`,
      `${allocated} bytes allocated`,
    ];
    console.log(`${decoding}, ${mode}: ${facts.join('; ')}`);
    for (const { kernel, calls, ms } of kernels.slice(0, 16))
      console.log(`  ${ms.toFixed(2).padStart(7)} ms ${String(calls).padStart(5)} x ${kernel}`);
  }
  model.dispose();
}
device.dispose();
