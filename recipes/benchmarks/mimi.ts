// Times a frame of the released Mimi on both back ends, beside the `moshi` package on one thread of
// PyTorch. WASM's and PyTorch's times are the processor's, so a busy machine changes them little;
// WebGPU's are the clock's, readback included. Prints a Markdown table.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { SAMPLE_RATE } from '@dyad/audio';
import { createDevice, type Device, type Precision } from '@dyad/core-tensor/node';
import { FRAME_SAMPLES, Mimi, mimiTower, openModel } from '@dyad/speech/node';
import { babble } from '../../testing/seeded.js';

const { values } = parseArgs({
  options: {
    python: { type: 'string', default: 'python3' },
    weights: { type: 'string', default: 'kyutai/mimi' },
    precision: { type: 'string', default: 'f32' },
    // Half of them have a full attention window behind them.
    frames: { type: 'string', default: '256' },
  },
});

const PEER = fileURLToPath(new URL('../../python/benchmarks/mimi.py', import.meta.url));
/** A software adapter takes seconds for each. */
const SOFTWARE_FRAMES = 3;
const LABELS = {
  encode: 'Encode, frame by frame',
  decode: 'Decode, frame by frame',
  tower: 'The tower: both voices, frame by frame',
  encodeClip: 'Encode a whole clip',
  decodeClip: 'Decode a whole clip',
};
type Times = Record<keyof typeof LABELS, number>;

function processorTime(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function measure(device: Device): Promise<Times> {
  const frames =
    device.info.software && device.kind === 'webgpu' ? SOFTWARE_FRAMES : +values.frames;
  const now = device.kind === 'wasm' ? processorTime : () => performance.now();
  async function timed(work: () => unknown): Promise<number> {
    const start = now();
    await work();
    return now() - start;
  }
  async function median(step: (frame: number) => unknown): Promise<number> {
    const times: number[] = [];
    while (times.length < frames) times.push(await timed(() => step(times.length)));
    return times.sort((a, b) => a - b)[frames >> 1];
  }

  const precision = values.precision as Precision;
  const mimi = await Mimi.load(device, await openModel(values.weights), { precision });
  const audio = Float32Array.from(babble(1, (frames * FRAME_SAMPLES) / SAMPLE_RATE, SAMPLE_RATE));
  const [codes] = await mimi.encode([audio]);
  const { codebooks } = mimi.config;
  const heard = (i: number): Float32Array =>
    audio.subarray(i * FRAME_SAMPLES, (i + 1) * FRAME_SAMPLES);
  const [encoding, decoding, tower] = [mimi.encoding(), mimi.decoding(), mimiTower(mimi).open()];
  const times = {
    encode: await median((i) => encoding.push([heard(i)])),
    decode: await median((i) => decoding.push(codes.subarray(i * codebooks, (i + 1) * codebooks))),
    tower: await median((i) => tower.step(heard(i), heard(i))),
    encodeClip: (await timed(() => mimi.encode([audio]))) / frames,
    decodeClip: (await timed(() => mimi.decode(codes))) / frames,
  };
  device.dispose();
  return times;
}

const peer: Times = JSON.parse(
  execFileSync(values.python, [PEER, values.frames], {
    encoding: 'utf8',
    env: { ...process.env, NO_TORCH_COMPILE: '1' },
  }),
);
const wasm = await measure(await createDevice({ kind: 'wasm', threads: 1 }));
const adapter = await createDevice({ kind: 'webgpu' }).catch(() => undefined);
const webgpu = adapter && (await measure(adapter));

console.log('| Milliseconds a frame of 80 ms | PyTorch | WASM | Ratio | WebGPU | Ratio |');
console.log('| --- | --- | --- | --- | --- | --- |');
for (const [key, label] of Object.entries(LABELS) as [keyof Times, string][]) {
  const cells = [wasm, webgpu].flatMap((ours) =>
    ours ? [ours[key].toFixed(1), (ours[key] / peer[key]).toFixed(2)] : ['', ''],
  );
  console.log(`| ${[label, peer[key].toFixed(1), ...cells].join(' | ')} |`);
}
console.log(`\nWebGPU: ${adapter?.info.name ?? 'no adapter'}.`);
