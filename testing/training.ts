// What every model's trainer promises about memory: pieces and recomputation change nothing else.
import { decodeCheckpoint, type Device, type TrainingOptions } from '@dyad/core-tensor';
import type { Module, TrainingReport } from '@dyad/core-tensor';
import { expect } from 'vitest';
import { expectClose } from './close.js';

type Trainer = (options: TrainingOptions) => Promise<Module>;

const OPTIONS = { steps: 3, batch: 7, frames: 6, learningRate: 1e-3, seed: 1, data: 'test' };

async function run(device: Device, trainer: Trainer, more: Partial<TrainingOptions> = {}) {
  const { counters } = device;
  const before = (counters.peakBytes = counters.liveBytes);
  const reports: TrainingReport[] = [];
  const onReport = (report: TrainingReport): void => void reports.push(report);
  (await trainer({ ...OPTIONS, reportEvery: 1, heldOutBatches: 1, onReport, ...more })).dispose();
  expect(counters.liveBytes, 'bytes left behind').toBe(before);
  return { reports, peak: counters.peakBytes - before };
}

/** Seven crops in pieces of 3, 3 and 1 take the steps of the whole batch, in less memory. */
export async function expectSameInPieces(device: Device, trainer: Trainer): Promise<void> {
  const whole = await run(device, trainer);
  const pieces = await run(device, trainer, { microBatch: 3 });
  const figures = ({ reports }: typeof whole): number[] =>
    reports.flatMap(({ loss, heldOutLoss, gradientNorm }) => [loss, heldOutLoss, gradientNorm]);
  expectClose(figures(pieces), figures(whole), 1e-5, 'losses and norms');

  // The first moment is a mean of the gradients themselves, which Adam's division would hide.
  const [found, expected] = [pieces, whole].map(
    ({ reports }) => decodeCheckpoint(reports[2].state).tensors,
  );
  for (const ending of ['.exp_avg', '.codebooks', '.counts']) {
    const names = Object.keys(expected).filter((name) => name.endsWith(ending));
    const [p, q] = [found, expected].map((tensors) =>
      names.flatMap((name) => [...tensors[name].data]),
    );
    const size = q.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
    if (size > 0 || ending === '.exp_avg') expectClose(p, q, 1e-4 * Math.min(1, size), ending);
  }
  expect(pieces.peak).toBeLessThan(0.75 * whole.peak);
}

/** Recomputation gives the same state to the bit, in under `share` of the memory. */
export async function expectSameRecomputed(
  device: Device,
  trainer: Trainer,
  share: number,
): Promise<void> {
  const plain = await run(device, trainer);
  const recomputed = await run(device, trainer, { recompute: true });
  expect(Buffer.from(recomputed.reports[2].state).equals(plain.reports[2].state)).toBe(true);
  expect(recomputed.peak).toBeLessThan(share * plain.peak);
}
