// Holds Mimi with its released weights to `transformers`, on every channel of the recordings that
// are named. Each side reads and resamples the files itself, and both decode the reference's codes.
// Prints a Markdown table, and fails under 99% of the codes or 80 dB.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { decodeAudio } from '@dyad/audio/decode';
import { createDevice, decodeSafetensors } from '@dyad/core-tensor/node';
import type { DeviceKind, Precision } from '@dyad/core-tensor/node';
import { Mimi, openModel } from '@dyad/speech/node';

const { values, positionals: recordings } = parseArgs({
  allowPositionals: true,
  options: {
    python: { type: 'string', default: 'python3' },
    weights: { type: 'string', default: 'kyutai/mimi' },
    device: { type: 'string', default: 'wasm' },
    precision: { type: 'string', default: 'f32' },
    // The most frames of each channel that are decoded. All are encoded.
    decoded: { type: 'string', default: '1000000' },
  },
});

const PEER = fileURLToPath(new URL('../../python/benchmarks/mimi_reference.py', import.meta.url));

interface Tally {
  codes: number;
  equal: number;
  signal: number;
  error: number;
  worst: number;
}

const total: Tally = { codes: 0, equal: 0, signal: 0, error: 0, worst: 0 };
const decibels = ({ signal, error }: Tally): number => 10 * Math.log10(signal / error);

function report(label: string, tally: Tally): void {
  const { codes, equal, worst } = tally;
  const share = `${((100 * equal) / codes).toFixed(3)}%`;
  const cells = [label, codes, equal, share, decibels(tally).toFixed(1), worst.toExponential(1)];
  console.log(`| ${cells.join(' | ')} |`);
}

async function compare(mimi: Mimi, path: string, reference: string): Promise<Tally> {
  const { codes, audio } = decodeSafetensors(readFileSync(reference)).tensors;
  const { channels, sampleRate } = await decodeAudio(readFileSync(path));
  const ours = (await mimi.encode(channels, sampleRate)).flatMap((each) => [...each]);
  if (ours.length !== codes.data.length) throw new Error(`${path}: the lengths differ.`);
  const equal = ours.filter((code, i) => code === codes.data[i]).length;
  const tally = { codes: ours.length, equal, signal: 0, error: 0, worst: 0 };

  const each = ours.length / channels.length;
  const count = Math.min(each, Number(values.decoded) * mimi.config.codebooks);
  for (const channel of channels.keys()) {
    const decoded = await mimi.decode(codes.data.subarray(channel * each, channel * each + count));
    decoded.forEach((sample, i) => {
      const expected = audio.data[channel * decoded.length + i];
      tally.signal += expected ** 2;
      tally.error += (sample - expected) ** 2;
      tally.worst = Math.max(tally.worst, Math.abs(sample - expected));
    });
  }
  return tally;
}

const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
const device = await createDevice({ kind: values.device as DeviceKind });
try {
  execFileSync(values.python, [PEER, values.weights, folder, values.decoded, ...recordings], {
    stdio: 'inherit',
  });
  const precision = values.precision as Precision;
  const mimi = await Mimi.load(device, await openModel(values.weights), { precision });
  console.log('| Recording | Codes | Equal | Share | Audio, dB over its error | Largest error |');
  console.log('| --- | --- | --- | --- | --- | --- |');
  for (const path of recordings) {
    const tally = await compare(mimi, path, join(folder, `${basename(path)}.safetensors`));
    report(basename(path), tally);
    for (const key of ['codes', 'equal', 'signal', 'error'] as const) total[key] += tally[key];
    total.worst = Math.max(total.worst, tally.worst);
  }
  report('All', total);
  if (!(total.equal / total.codes >= 0.99 && decibels(total) >= 80)) process.exitCode = 1;
} finally {
  device.dispose();
  rmSync(folder, { recursive: true });
}
