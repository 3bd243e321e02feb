// A run's four files. The state holds everything, and the other three are written from it.
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Progress } from '@dyad/core-tensor';
import { readAs } from '../errors.js';
import { formatLog, parseLog } from './log.js';
import { plotLosses } from './plot.js';

export type RunFiles = Record<'checkpoint' | 'state' | 'log' | 'plot', string>;

export function filesOf(checkpoint: string): RunFiles {
  const stem = checkpoint.replace(/\.safetensors$/i, '');
  return {
    checkpoint,
    state: `${stem}.state.safetensors`,
    log: `${stem}.log.jsonl`,
    plot: `${stem}.loss.svg`,
  };
}

/** A kill or a power cut leaves the old file or the new. The next write takes over what it left. */
export function replaceFile(path: string, content: Uint8Array | string): void {
  const partial = `${path}.partial`;
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(partial, content, { flush: true });
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}

export function publish(files: RunFiles, { checkpoint, log, step, steps = step }: Progress): void {
  replaceFile(files.checkpoint, checkpoint);
  if (log.length === 0) return;
  replaceFile(files.log, formatLog(log));
  replaceFile(files.plot, plotLosses(basename(files.checkpoint), log, steps));
}

/** For a run of the PyTorch twin, which writes only the log. */
export async function plotLog(files: RunFiles): Promise<void> {
  const log = await readAs(files.log, parseLog);
  const steps = log.reduce((last, { step }) => Math.max(last, step), 0);
  replaceFile(files.plot, plotLosses(basename(files.checkpoint), log, steps));
}
