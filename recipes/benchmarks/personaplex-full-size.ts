// Whether PersonaPlex fits: writes random weights with the published names and shapes (16.7 GB, in the
// temporary folder), loads them at 4 bits, runs a prompt and some steps, and fails above 8 GB.
//   npm run recipe -- recipes/benchmarks/personaplex-full-size.ts [a model's folder, to run that instead]
import { mkdtemp, open, rm, statfs, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SAMPLE_RATE } from '@dyad/audio';
import { createDevice, formatBytes, Random } from '@dyad/core-tensor/node';
import { FRAME_SAMPLES, PersonaPlex, speakingTower, type ModelFiles } from '@dyad/speech';
import { openModel } from '@dyad/speech/node';
import { babble } from '@dyad/testing';
import { publishedShapes } from '@dyad/testing/personaplex';

const LIMIT = 8e9;
const STEPS = 3;
const SIZES = {
  temporal: { layers: 32, width: 4096, hidden: 11_264 },
  depth: { layers: 6, width: 1024, hidden: 2816 },
  depthSteps: 16,
  textTokens: 32_000,
};
const ONE = 0x3f80;

/** Every tensor repeats one pool of bfloat16 values, from a place of its own. */
async function writeWeights(path: string): Promise<void> {
  let size = 0;
  const entries = Array.from(publishedShapes(SIZES), ([name, shape]) => {
    const offsets = [size, (size += 2 * shape.reduce((a, b) => a * b))];
    return [name, { dtype: 'BF16', shape, data_offsets: offsets }] as const;
  });
  const { bavail, bsize } = await statfs(tmpdir());
  if (bavail * bsize < size + 1e9)
    throw new Error(
      `${tmpdir()} has no room for ${formatBytes(size)}; set TMPDIR to a folder that has.`,
    );

  const random = new Random(0);
  const floats = new Float32Array(2 ** 22).map(() => random.normal(0, 0.015));
  const pool = Uint16Array.from(new Uint32Array(floats.buffer), (bits) => bits >>> 16);
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const file = await open(path, 'w');
  await file.writeFile(new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer));
  await file.writeFile(header);
  for (const [name, { data_offsets: offsets }] of entries) {
    for (let left = (offsets[1] - offsets[0]) / 2; left > 0;) {
      const start = random.integer(2 ** 20);
      const values = name.endsWith('alpha')
        ? new Uint16Array(left).fill(ONE)
        : pool.subarray(start, start + left);
      await file.writeFile(new Uint8Array(values.buffer, values.byteOffset, values.byteLength));
      left -= values.length;
    }
  }
  await file.close();
  console.log(`Wrote ${entries.length} tensors: ${size / 2} values in ${formatBytes(size)}.`);
}

/** Beside the weights go the published configuration, the real Mimi, and a tokenizer that knows the default role's words. */
async function writeModel(folder: string): Promise<ModelFiles> {
  const mimi = await (await openModel('kyutai/mimi')).open('model.safetensors');
  const copy = await open(join(folder, 'tokenizer-e351c8d8-checkpoint125.safetensors'), 'w');
  for (let at = 0; at < mimi.size; at += 2 ** 22)
    await copy.writeFile(
      new Uint8Array(await mimi.slice(at, Math.min(at + 2 ** 22, mimi.size)).arrayBuffer()),
    );
  await copy.close();
  const words = '<system> You enjoy having a good conversation.'.split(' ');
  const vocab = Array.from({ length: SIZES.textTokens }, (_, id) => [
    `▁${words[id - 4] ?? id}`,
    -1,
  ]);
  await writeFile(
    join(folder, 'tokenizer.json'),
    JSON.stringify({ model: { type: 'Unigram', vocab } }),
  );
  const config = { model_type: 'personaplex', version: '7b-v1' };
  await writeFile(join(folder, 'config.json'), JSON.stringify(config));
  await writeWeights(join(folder, 'model.safetensors'));
  return openModel(folder);
}

async function timed<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
  const [started, used] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(used);
  const [wall, processor] = [(performance.now() - started) / 1e3, (user + system) / 1e6];
  const resident = formatBytes(process.memoryUsage.rss());
  console.log(
    `${name}: ${wall.toFixed(2)} s, ${processor.toFixed(2)} s of processor time, ${resident} resident`,
  );
  return result;
}

async function expectRefusal(files: ModelFiles): Promise<void> {
  const device = await createDevice({ kind: 'wasm', threads: 1 });
  const refusal = await PersonaPlex.load(device, files, { precision: 'q4' }).catch(String);
  if (!/4 GiB/.test(`${refusal}`) || device.counters.peakBytes > 0)
    throw new Error(`WASM did not refuse the model up front: ${refusal}`);
  console.log(`WASM: ${refusal}`);
  device.dispose();
}

async function run(files: ModelFiles): Promise<void> {
  const device = await createDevice({ kind: 'webgpu', limits: 'default' });
  try {
    console.log(`WebGPU: ${device.info.name}`);
    const model = await timed('Load', () => PersonaPlex.load(device, files, { precision: 'q4' }));
    console.log(`Weights, with Mimi's: ${formatBytes(device.counters.liveBytes)}`);
    const audio = Float32Array.from(babble(1, 3, SAMPLE_RATE));
    const stream = speakingTower(model, { voice: audio }).open();
    await timed('Prompt', () => stream.ready);
    for (let step = 0; step < STEPS; step++) {
      const { dispatches, readbacks } = device.counters;
      const heard = audio.subarray(step * FRAME_SAMPLES).subarray(0, FRAME_SAMPLES);
      const { states, reply } = await timed(`Step ${step}`, () => stream.step(heard, heard));
      const isSound = (values?: Float32Array): boolean =>
        !!values?.every(Number.isFinite) && values.some(Boolean);
      if (states.length !== 32 || ![...states, reply].every(isSound))
        throw new Error('A state or the reply is missing, all zero or not finite.');
      const { counters } = device;
      console.log(
        `  ${counters.dispatches - dispatches} dispatches, ${counters.readbacks - readbacks} readback`,
      );
    }
    const peaks = {
      "the device's tensors": device.counters.peakBytes,
      'resident memory': 1024 * process.resourceUsage().maxRSS,
    };
    console.log(`While it steps: ${formatBytes(device.counters.liveBytes)}`);
    for (const [name, bytes] of Object.entries(peaks))
      console.log(`Peak of ${name}: ${formatBytes(bytes)} (${bytes} bytes)`);
    // Lavapipe keeps its memory in a file, whose pages the system may take back.
    if (device.info.software && peaks['resident memory'] < device.counters.peakBytes)
      throw new Error("The adapter's memory was paged out; set XDG_RUNTIME_DIR to /dev/shm.");
    if (!(Math.max(...Object.values(peaks)) <= LIMIT)) throw new Error('That is over 8 GB.');
  } finally {
    device.dispose();
  }
}

const folder = await mkdtemp(join(tmpdir(), 'dyad-personaplex-'));
process.once('SIGINT', () => void rm(folder, { recursive: true }).then(() => process.exit(130)));
try {
  const [given] = process.argv.slice(2);
  const files = await (given ? openModel(given) : writeModel(folder));
  await expectRefusal(files);
  await run(files);
} finally {
  await rm(folder, { recursive: true });
}
