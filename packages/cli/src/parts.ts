// A job that several ranks share. Nobody waits: whichever rank ends last merges the parts.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Rank } from '@dyad/dataset';
import { withStaging } from './outputs.js';

export interface SharedJob<Result> {
  /** Where the parts meet. Every rank must see it. */
  folder: string;
  /** All that decides the result, as JSON. Parts of a job that differs in anything are never merged. */
  inputs: unknown;
  /** Fills a folder with this rank's part. */
  work(part: string): Promise<void>;
  /** Is given every rank's folder, in order. */
  merge(parts: string[]): Promise<Result>;
}

export const digestOf = (content: Uint8Array | string): string =>
  createHash('sha256').update(content).digest('hex');

/** Changes when a file is written, or any file directly in a folder. */
export function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return `${stats?.size}@${stats?.mtimeMs}`;
  const entries = readdirSync(path, { withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory() && !entry.name.startsWith('.'));
  return files
    .map(({ name }) => `${name} ${stampOf(join(path, name))}`)
    .sort()
    .join();
}

/** Does this rank's part, unless a killed run left it whole. Exactly one rank gets the result. */
export async function shareJob<Result>(
  { rank, worldSize }: Rank,
  job: SharedJob<Result>,
): Promise<Result | undefined> {
  if (worldSize === 1)
    return withStaging(job.folder, async (part) => (await job.work(part), job.merge([part])));
  const key = digestOf(JSON.stringify([worldSize, job.inputs])).slice(0, 16);
  const meeting = join(job.folder, `.parts-${key}`);
  const partsIn = (folder: string): string[] =>
    Array.from({ length: worldSize }, (_, each) => join(folder, String(each)));

  const own = partsIn(meeting)[rank];
  if (!existsSync(own)) {
    const partial = `${own}.partial`;
    rmSync(partial, { recursive: true, force: true });
    mkdirSync(partial, { recursive: true });
    await job.work(partial);
    renameSync(partial, own);
  }
  if (!partsIn(meeting).every((part) => existsSync(part))) return undefined;

  const claimed = `${meeting}-${randomUUID()}`;
  try {
    renameSync(meeting, claimed);
  } catch (error) {
    // Two ranks ended together, and the other was quicker.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
  try {
    return await job.merge(partsIn(claimed));
  } finally {
    rmSync(claimed, { recursive: true, force: true });
  }
}

/** On standard error, so that standard output holds the result once. */
export function noteRankDone({ rank, worldSize }: Rank): void {
  console.error(
    `Rank ${rank} of ${worldSize} is done. The last rank to end merges the parts; without RANK and WORLD_SIZE, one process does all.`,
  );
}
