// One rank's share of a prepared folder. Whatever moment it is killed at, a rerun ends the same.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ALONE, shareOf, type Rank } from '../../ranks.js';
import { readJsonIfThere, sizeIfThere, writeWhole } from './files.js';
import {
  cachedCodecs,
  CONFIG,
  FORMAT,
  MANIFEST,
  SETTINGS,
  sha256,
  shardPath,
  SIDE_FOLDERS,
  tokenPath,
  TOKENS,
  type Manifest,
} from './manifest.js';
import { mergeShards } from './merge.js';
import { keysOf, type ShardContents, type ShardPlan, type ShardSource } from './plan.js';
import { readRecord, recordedNames, recordPath, writeRecord, type ShardRecord } from './records.js';
import { Shard } from './shard.js';
import { addTally, tallyOf, type Tally } from './statistics.js';

export interface WriteShardsOptions {
  rank?: Rank;
  /** Replaces what other settings or other files gave. What is current is kept even so. */
  force?: boolean;
  onProgress?: (done: number) => void;
}

export interface WrittenShards {
  /** How many of this rank's conversations had to be read, and how many tokenised. */
  read: number;
  tokenised: number;
  /** Absent while other ranks have work left. The last of them writes it. */
  manifest?: Manifest;
}

const REMEDY = 'pass --force to replace what no longer holds, or choose another folder';

/** Brings a folder up to date with a plan, holding one conversation at a time. */
export async function writeShards<Source extends ShardSource>(
  folder: string,
  plan: ShardPlan<Source>,
  { rank = ALONE, force = false, onProgress }: WriteShardsOptions = {},
): Promise<WrittenShards> {
  await claim(folder, plan, force);
  const keyOf = keysOf(plan);
  const written = { read: 0, tokenised: 0 };
  for (const [index, source] of shareOf(plan.sources, rank).entries()) {
    const key = keyOf(source);
    let record = await readRecord(folder, source.name);
    if (record?.key !== key || !(await isWhole(folder, source, record))) {
      const contents = await plan.make(source);
      const next = recordOf(source, key, contents, plan.buckets);
      if (record?.shard && record.digest !== next.digest) {
        if (!force)
          throw new Error(`${source.name} has changed since ${folder} was prepared; ${REMEDY}.`);
        await withdraw(folder);
        await rm(recordPath(folder, source.name));
      } else if (!record?.shard && existsSync(shardPath(folder, source.side, source.name))) {
        await withdraw(folder);
      } else if (record?.shard && next.shard) {
        // Files that were only copied or touched give the same shard, and so the same tokens.
        next.shard.codecs = record.shard.codecs;
      }
      if ('bytes' in contents)
        await writeWhole(shardPath(folder, source.side, source.name), contents.bytes);
      await writeRecord(folder, source.name, (record = next));
      written.read++;
    }
    if (await addTokens(folder, plan, source, record)) written.tokenised++;
    onProgress?.(index + 1);
  }
  return { ...written, manifest: await mergeShards(folder, plan) };
}

/** Makes sure that what the folder holds belongs with this plan, and marks it so. */
async function claim(folder: string, plan: ShardPlan, force: boolean): Promise<void> {
  const names = new Set(plan.sources.map(({ name }) => name));
  if (names.size < plan.sources.length)
    throw new Error('Two conversations have one name; rename one.');
  const files = Object.entries(plan.files ?? {});
  // Looked for before the settings, which another rank would write before any of these.
  const taken = [
    MANIFEST,
    CONFIG,
    TOKENS,
    ...Object.values(SIDE_FOLDERS),
    ...files.map(([name]) => name),
  ]
    .map((name) => join(folder, name))
    .find((path) => existsSync(path));
  const path = join(folder, SETTINGS);
  const earlier = (await readJsonIfThere(path)) as Record<string, unknown> | null | undefined;
  const settings: Record<string, unknown> = {
    format: FORMAT,
    model: plan.model,
    ...plan.settings,
    // These decide no shard, so replacing them is quick. It is still not done unasked.
    [CONFIG]: sha256(JSON.stringify(plan.config)),
    ...Object.fromEntries(files.map(([name, bytes]) => [name, bytes && sha256(bytes)])),
  };
  const changed = Object.keys({ ...settings, ...earlier }).find(
    (name) => JSON.stringify(earlier?.[name]) !== JSON.stringify(settings[name]),
  );
  if (!force) {
    if (!earlier && taken) throw new Error(`${taken} exists; ${REMEDY}.`);
    const recorded = await recordedNames(folder);
    // A run that failed on its first conversation left nothing to mix with.
    if (earlier && changed && (taken || recorded.length > 0))
      throw new Error(`${folder} was prepared with another "${changed}"; ${REMEDY}.`);
    const gone = recorded.find((name) => !names.has(name));
    if (gone)
      throw new Error(`${folder} holds ${gone}, which the corpus no longer gives; ${REMEDY}.`);
  }
  if (changed) await withdraw(folder);
  await writeWhole(path, JSON.stringify(settings));
}

/** No trainer may open a folder in which some shards are new and others old. */
async function withdraw(folder: string): Promise<void> {
  await rm(join(folder, MANIFEST), { force: true });
  for (const codec of await cachedCodecs(folder))
    await rm(join(folder, TOKENS, codec, MANIFEST), { force: true });
}

async function isWhole(
  folder: string,
  { side, name }: ShardSource,
  { shard }: ShardRecord,
): Promise<boolean> {
  return !shard || shard.bytes === (await sizeIfThere(shardPath(folder, side, name)));
}

function recordOf(
  { name, side }: ShardSource,
  key: string,
  contents: ShardContents | { dropped: string },
  buckets: Record<string, number> = {},
): ShardRecord {
  if ('dropped' in contents) return { key, digest: 'dropped', dropped: contents.dropped };
  const { bytes, frames, stretches, tracks } = contents;
  const tallies = new Map<string, Tally>();
  for (const { name: track, width, values } of tracks) {
    const tally = tallyOf(values, width, Object.hasOwn(buckets, track));
    tallies.set(track, addTally(tallies.get(track), tally));
  }
  const entry = { name, frames, stretches };
  return {
    key,
    digest: `${side} ${sha256(bytes)}`,
    shard: { entry, bytes: bytes.length, tallies: Object.fromEntries(tallies), codecs: [] },
  };
}

/** Whether there was any need to. */
async function addTokens(
  folder: string,
  { tokeniser }: ShardPlan,
  { side, name }: ShardSource,
  record: ShardRecord,
): Promise<boolean> {
  const { shard } = record;
  if (!tokeniser || !shard) return false;
  const codec = tokeniser.id;
  const path = tokenPath(folder, codec, name);
  if (shard.codecs.includes(codec) && existsSync(path)) return false;
  await writeWhole(
    path,
    await tokeniser.encode(new Shard(shardPath(folder, side, name), shard.entry)),
  );
  shard.codecs = [...new Set([...shard.codecs, codec])].sort();
  await writeRecord(folder, name, record);
  return true;
}
