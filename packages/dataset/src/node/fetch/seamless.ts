// Carries out a plan: a pair's files appear together, in the tree that Meta's own tools make.
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pMap from 'p-map';
import { error } from '../corpus/problems.js';
import { TABLES } from '../corpus/seamless-tables.js';
import type { Problem } from '../corpus/types.js';
import { DownloadError, Http, sizeOf } from './http.js';
import {
  type FetchPlan,
  PARALLEL_PAIRS,
  type PlannedRecording,
  STAGING,
  targetOf,
} from './plan.js';
import { BadPartError, bundle, isRequired, partsOf, pathOf } from './single-files.js';

/** So many failures with no success between them mean that the server or the network is down. */
const MAX_FAILURES_IN_A_ROW = 2 * PARALLEL_PAIRS;

export interface FetchResult {
  /** Pairs that this run brought. */
  fetched: number;
  /** Of the recordings that it brought. Most have no annotation, which is no fault. */
  annotated: number;
  notAnnotated: number;
  /** What came of these pairs is kept for the next run. */
  failures: Problem[];
}

/** `onProgress` is told the bytes downloaded so far. */
export async function fetchSeamless(
  plan: FetchPlan,
  onProgress?: (bytes: number) => void,
): Promise<FetchResult> {
  await placeTables(plan.folder);
  const http = new Http(plan.options);
  const result: FetchResult = { fetched: 0, annotated: 0, notAnnotated: 0, failures: [] };
  let [bytes, failuresInARow] = [0, 0];
  const download: Download = (path, to) =>
    http.download(`${plan.options.from}/${path}`, to, (count) => onProgress?.((bytes += count)));

  const fetchPair = async ({ name, recordings }: FetchPlan['pairs'][number]): Promise<void> => {
    if (recordings.every(({ lacking }) => lacking.length === 0)) return;
    if (failuresInARow >= MAX_FAILURES_IN_A_ROW) {
      result.failures.push(error(name, 'It was not tried, after so many others had failed.'));
      return;
    }
    const staging = join(plan.folder, STAGING, name);
    try {
      await mkdir(staging, { recursive: true });
      const staged: Staged[] = [];
      for (const recording of recordings)
        staged.push(await stage(recording, plan, staging, download));
      for (const [from, to] of staged.flatMap(({ moves }) => moves)) {
        await mkdir(dirname(to), { recursive: true });
        await rename(from, to);
      }
      await rm(staging, { recursive: true });
      for (const { isAnnotated } of staged)
        if (isAnnotated !== undefined) result[isAnnotated ? 'annotated' : 'notAnnotated']++;
      result.fetched++;
      failuresInARow = 0;
    } catch (cause) {
      if (!(cause instanceof DownloadError)) throw cause;
      if (cause instanceof BadPartError) await rm(staging, { recursive: true });
      result.failures.push(error(name, cause.message));
      failuresInARow++;
    }
  };
  await pMap(plan.pairs, fetchPair, { concurrency: PARALLEL_PAIRS });
  return result;
}

type Download = (path: string, to: string) => Promise<boolean>;

interface Staged {
  moves: [from: string, to: string][];
  /** Unknown if its `.json` was here already. */
  isAnnotated?: boolean;
}

async function stage(
  recording: PlannedRecording,
  { folder, options }: FetchPlan,
  staging: string,
  download: Download,
): Promise<Staged> {
  const staged: Staged = { moves: [] };
  for (const extension of recording.lacking) {
    const parts: Record<string, string> = {};
    for (const key of partsOf(extension, options.allFeatures)) {
      const path = pathOf(recording, key);
      const to = join(staging, `${recording.id}.${key.replace(':', '.')}`);
      if (await download(path, to)) parts[key] = to;
      else if (isRequired(key)) throw new DownloadError(`The server does not have ${path}.`);
    }
    if (extension === 'json')
      staged.isAnnotated = Object.keys(parts).some((key) => key.startsWith('annotations:'));
    const whole = await bundle(recording.id, extension, parts, staging);
    staged.moves.push([whole, targetOf(folder, recording, extension)]);
  }
  return staged;
}

/** The file list stays hidden: beside a few hours, it would make a check miss all the rest. */
async function placeTables(folder: string): Promise<void> {
  for (const table of TABLES.filter((name) => name !== 'filelist')) {
    const [from, to] = [join(folder, STAGING, `${table}.csv`), join(folder, `${table}.csv`)];
    if ((await sizeOf(from)) !== undefined && (await sizeOf(to)) === undefined)
      await rename(from, to);
  }
}
