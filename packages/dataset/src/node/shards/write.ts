// One rank's share of a prepared folder. Whatever moment it is killed at, a rerun ends the same.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ALONE, shareOf, type Rank } from '../../ranks.js';
import { readJsonIfThere, sizeIfThere, staging, writeWhole, type Staged } from './files.js';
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
import { withStates } from './states.js';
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
      record = await remake(folder, plan, source, { key, earlier: record, force });
      written.read++;
    }
    if (await addTokens(folder, plan, source, record)) written.tokenised++;
    onProgress?.(index + 1);
  }
  return { ...written, manifest: await mergeShards(folder, plan) };
}

/** Writes a conversation's shard, if it has one, and then its record. */
async function remake<Source extends ShardSource>(
  folder: string,
  plan: ShardPlan<Source>,
  source: Source,
  { key, earlier, force }: { key: string; earlier?: ShardRecord; force: boolean },
): Promise<ShardRecord> {
  const path = shardPath(folder, source.side, source.name);
  const settle = async (next: ShardRecord, file?: Staged): Promise<ShardRecord> => {
    if (earlier?.shard && earlier.digest !== next.digest) {
      if (!force)
        throw new Error(`${source.name} has changed since ${folder} was prepared; ${REMEDY}.`);
      await withdraw(folder);
      await rm(recordPath(folder, source.name));
    } else if (!earlier?.shard && existsSync(path)) {
      await withdraw(folder);
    } else if (earlier?.shard && next.shard) {
      // Files that were only copied or touched give the same shard, and so the same tokens.
      next.shard.codecs = earlier.shard.codecs;
    }
    await file?.commit();
    await writeRecord(folder, source.name, next);
    return next;
  };
  const contents = await plan.make(source);
  if ('dropped' in contents) return settle({ key, digest: 'dropped', dropped: contents.dropped });
  const { bytes, states } = contents;
  return staging(path, states ? withStates(bytes, states) : bytes, (file) =>
    settle(recordOf(source, key, contents, file, plan.buckets), file),
  );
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
  { frames, stretches, tracks }: ShardContents,
  file: Staged,
  buckets: Record<string, number> = {},
): ShardRecord {
  const tallies = new Map<string, Tally>();
  for (const { name: track, width, values } of tracks) {
    const tally = tallyOf(values, width, Object.hasOwn(buckets, track));
    tallies.set(track, addTally(tallies.get(track), tally));
  }
  const entry = { name, frames, stretches };
  return {
    key,
    digest: `${side} ${file.sha256}`,
    shard: { entry, bytes: file.size, tallies: Object.fromEntries(tallies), codecs: [] },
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
