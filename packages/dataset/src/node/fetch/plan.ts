// Chooses the pairs to download, and measures them by their first bytes.
import { mkdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type ByteFile, openEncodedAudio } from '@dyad/audio/decode';
import { pMapIterable } from 'p-map';
import { lot } from '../../draws.js';
import { error } from '../corpus/problems.js';
import { parseSeamlessId } from '../corpus/seamless-id.js';
import { type Listed, SeamlessTables, type TableName, TABLES } from '../corpus/seamless-tables.js';
import { Selection } from '../corpus/selection.js';
import { StoredFile } from '../corpus/stored-file.js';
import type { CorpusFilters, Problem } from '../corpus/types.js';
import { naming, reasonOf } from '../errors.js';
import { Http, type HttpOptions, sizeOf } from './http.js';
import { arrayBytes, type Extension, EXTENSIONS, pathOf } from './single-files.js';

const BUCKET = 'https://dl.fbaipublicfiles.com/seamless_interaction';
const ASSETS =
  'https://raw.githubusercontent.com/facebookresearch/seamless_interaction/main/assets';

/** Within the corpus's folder, for what is not whole yet. Readers pass over hidden folders. */
export const STAGING = '.fetch';
export const PARALLEL_PAIRS = 4;
const HEAD_BYTES = 4096;
/** An `.npy` of this size is a header alone. */
const EMPTY_ARRAY_BYTES = 128;
const MAX_SKIPS_IN_A_ROW = 50;

export interface FetchOptions extends HttpOptions {
  /** Of conversation, counting what is here already. `Infinity` takes all. */
  hours: number;
  filters?: CorpusFilters;
  /** Only pairs in which someone is annotated. */
  annotated?: boolean;
  /** The address of a mirror, which has the four tables beside `improvised/` and `naturalistic/`. */
  from?: string;
  /** Also keypoints, boxes and the face model's latents. */
  allFeatures?: boolean;
  /** Downloads and replaces what is here already. */
  force?: boolean;
}

export interface PlannedRecording extends Listed {
  /** The files that are not here yet. */
  lacking: Extension[];
  seconds: number;
  bytes: number;
}

export interface FetchPlan {
  folder: string;
  options: FetchOptions & { from: string };
  pairs: { name: string; recordings: PlannedRecording[] }[];
  /** How many of those are here already. */
  present: number;
  hours: number;
  /** To download: the sound exactly, and the arrays by their shapes. */
  bytes: number;
  /** Recordings that are empty or absent on the server. Other pairs take the place of theirs. */
  skipped: Problem[];
}

/** A recording that is not worth downloading. */
class Unfit extends Error {}

/**
 * Chooses whole pairs until they last `hours`. They are taken in an order that depends on their
 * names alone, which spreads them over sites and sessions, and makes more hours a superset of fewer.
 */
export async function planSeamlessFetch(folder: string, given: FetchOptions): Promise<FetchPlan> {
  if (!(given.hours > 0)) throw new Error(`The hours are ${given.hours}; give a number above 0.`);
  const options = { ...given, from: (given.from ?? BUCKET).replace(/\/+$/, '') };
  if (!/^https?:\/\//i.test(options.from) || !URL.canParse(options.from))
    throw new Error(`${options.from}: This is no address; give one that begins with https://.`);
  const plan: FetchPlan = {
    folder,
    options,
    pairs: [],
    present: 0,
    hours: 0,
    bytes: 0,
    skipped: [],
  };
  const http = new Http(options);
  const candidates = choose(await fetchTables(plan, http), options);

  const measured = pMapIterable(
    candidates,
    async ([name, members]) => {
      const recordings: PlannedRecording[] = [];
      for (const member of members) {
        try {
          recordings.push(await measure(member, plan, http));
        } catch (cause) {
          // Pairs are measured ahead of need, so a failure counts only once its turn has come.
          return cause instanceof Unfit ? error(member.id, cause.message) : (cause as Error);
        }
      }
      return { name, recordings };
    },
    { concurrency: 2 * PARALLEL_PAIRS },
  );
  let skips = 0;
  for await (const pair of measured) {
    if (pair instanceof Error) throw pair;
    if ('reason' in pair) {
      plan.skipped.push(pair);
      if (++skips < MAX_SKIPS_IN_A_ROW) continue;
      throw refusal(plan);
    }
    skips = 0;
    const [a, b] = pair.recordings;
    plan.pairs.push(pair);
    plan.present += Number(a.lacking.length + b.lacking.length === 0);
    plan.hours += Math.min(a.seconds, b.seconds) / 3600;
    plan.bytes += a.bytes + b.bytes;
    if (plan.hours >= options.hours * (1 - 1e-9)) break;
  }
  if (plan.pairs.length === 0) throw refusal(plan);
  return plan;
}

function refusal({ options, skipped }: FetchPlan): Error {
  const example = skipped.at(-1);
  return new Error(
    example
      ? `${options.from}: No pair that was tried can be had; check the address, and any proxy. ${example.id}: ${example.reason}`
      : 'The file list has no whole pair; download it again.',
  );
}

function choose(
  tables: SeamlessTables,
  { filters = {}, annotated }: FetchOptions,
): [string, Listed[]][] {
  const selection = new Selection(filters);
  let whole = [...tables.pairs].filter(([, [a, b, third]]) => {
    const name = parseSeamlessId(a.id);
    return name && b?.split === a.split && !third && selection.keeps(tables.about(name));
  });
  selection.expectSome();
  if (annotated) {
    whole = whole.filter(([, members]) => members.some(({ isAnnotated }) => isAnnotated));
    if (whole.length === 0)
      throw new Error(
        'The file list marks none of these pairs as annotated; try another split or label.',
      );
  }
  const lots = new Map(whole.map(([name]) => [name, lot(name)]));
  return whole.sort(([x], [y]) => Number(lots.get(x)) - Number(lots.get(y)));
}

/** A table in the corpus's folder is used as it is. Otherwise it is downloaded, once. */
async function fetchTables({ folder, options }: FetchPlan, http: Http): Promise<SeamlessTables> {
  await naming(folder, () => mkdir(join(folder, STAGING), { recursive: true }));
  const tables = new SeamlessTables();
  const add = async (table: TableName, path: string): Promise<void> =>
    tables.add(table, await new StoredFile(path, (await stat(path)).size).text());

  for (const table of TABLES) {
    const name = `${table}.csv`;
    const [own, staged] = [join(folder, name), join(folder, STAGING, name)];
    if ((await sizeOf(own)) !== undefined) {
      await naming(own, () => add(table, own));
      continue;
    }
    // Meta keeps the list in its repository, and the other tables there or in the bucket.
    const sources = options.from === BUCKET ? [ASSETS, BUCKET] : [options.from];
    if (options.force) await rm(staged, { force: true });
    let source: string | undefined;
    for (const candidate of sources)
      source ??= (await http.download(`${candidate}/${name}`, staged)) ? candidate : undefined;
    if (!source && table === 'filelist')
      throw new Error(
        `${sources[0]}: There is no ${name}; check the address, or put it in ${folder}.`,
      );
    try {
      if (source) await add(table, staged);
    } catch (cause) {
      await rm(staged);
      throw new Error(`${source}/${name}: ${reasonOf(cause)}`, { cause });
    }
  }
  return tables;
}

export const targetOf = (folder: string, { archive, id }: Listed, extension: Extension): string =>
  join(folder, archive, `${id}.${extension}`);

async function measure(
  listed: Listed,
  { folder, options }: FetchPlan,
  http: Http,
): Promise<PlannedRecording> {
  const isInShard = (await sizeOf(join(folder, `${listed.archive}.tar`))) !== undefined;
  const sizes = await Promise.all(EXTENSIONS.map((kind) => sizeOf(targetOf(folder, listed, kind))));
  const lacking = EXTENSIONS.filter(
    (_, i) => options.force || (!isInShard && sizes[i] === undefined),
  );
  const peek = (key: string): ReturnType<Http['peek']> =>
    http.peek(`${options.from}/${pathOf(listed, key)}`, HEAD_BYTES);

  const localSize = lacking.includes('wav') ? undefined : sizes[EXTENSIONS.indexOf('wav')];
  const sound =
    localSize === undefined
      ? asByteFile(await peek('audio'))
      : new StoredFile(targetOf(folder, listed, 'wav'), localSize);
  const { duration: seconds } = await openEncodedAudio(sound).catch((cause: unknown) =>
    Promise.reject(new Unfit(reasonOf(cause))),
  );
  if (!seconds) throw new Unfit('The audio file is empty: it has no samples.');
  let bytes = lacking.includes('wav') ? sound.size : 0;
  if (lacking.includes('npz')) {
    const pose = await peek('smplh:body_pose');
    if (!pose) throw new Unfit('The server does not have its motion.');
    if (pose.size <= EMPTY_ARRAY_BYTES) throw new Unfit('The motion has no frames.');
    bytes += arrayBytes(listed, seconds, options.allFeatures);
  }
  return { ...listed, lacking, seconds, bytes };
}

function asByteFile(sound: { size: number; head: Buffer } | undefined): ByteFile {
  if (!sound) throw new Unfit('The server does not have its audio.');
  return { size: sound.size, read: async (at, length) => sound.head.subarray(at, at + length) };
}
