// From every conversation's record to the manifest. Ranks that do this at once write the same bytes.
import { createHash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { listIfThere, PARTIAL, writeWhole } from './files.js';
import {
  cachedCodecs,
  CONFIG,
  FORMAT,
  MANIFEST,
  RECORDS,
  SHARD_EXTENSION,
  SIDE_FOLDERS,
  SIDES,
  TOKENS,
  type Manifest,
  type ShardEntry,
} from './manifest.js';
import { keysOf, type ShardPlan } from './plan.js';
import { readRecord, recordedNames, recordPath, type ShardRecord } from './records.js';
import { Shard } from './shard.js';
import { addTally, summarise, type Tally } from './statistics.js';

const SHARD_KINDS = ['example', 'flow examples', 'tokens'];

/** Finishes the folder, unless a conversation has no record of this very plan yet. */
export async function mergeShards(folder: string, plan: ShardPlan): Promise<Manifest | undefined> {
  const gathered = await gather(folder, plan);
  if (!gathered) return undefined;
  const { manifest, codecs } = gathered;
  const empty = SIDES.find((side) => manifest[side].length === 0);
  if (empty) {
    const [example] = manifest.dropped;
    throw new Error(
      `No conversation is left to ${empty === 'training' ? 'train on' : 'hold out'}; add more.${example ? ` ${example.name} was dropped: ${example.reason}` : ''}`,
    );
  }

  await writeWhole(join(folder, CONFIG), `${JSON.stringify(plan.config, null, 2)}\n`);
  for (const [name, bytes] of Object.entries(plan.files ?? {}))
    await (bytes ? writeWhole(join(folder, name), bytes) : rm(join(folder, name), { force: true }));
  const { fingerprint } = manifest;
  for (const codec of codecs)
    await writeWhole(
      join(folder, TOKENS, codec, MANIFEST),
      JSON.stringify({ format: FORMAT, fingerprint }),
    );
  await writeWhole(join(folder, MANIFEST), JSON.stringify(manifest));
  await sweep(folder, plan, manifest);
  return manifest;
}

/** `codecs` are those that have tokens for every shard. */
async function gather(
  folder: string,
  plan: ShardPlan,
): Promise<{ manifest: Manifest; codecs: string[] } | undefined> {
  const { model, settings, corpus, buckets = {} } = plan;
  const keyOf = keysOf(plan);
  const wanted = plan.tokeniser?.id;
  const isReady = ({ shard }: ShardRecord): boolean =>
    !wanted || !shard || shard.codecs.includes(wanted);
  const [training, heldOut]: ShardEntry[][] = [[], []];
  const dropped: Manifest['dropped'] = [];
  const tallies = new Map<string, Tally>();
  const hash = createHash('sha256');
  let codecs: string[] | undefined;
  // Ranks work from the front, so from the back an unfinished one shows at once.
  for (const source of plan.sources.toReversed()) {
    const { name, side } = source;
    const record = await readRecord(folder, name);
    if (record?.key !== keyOf(source) || !isReady(record)) return undefined;
    const { shard, digest, dropped: reason = '' } = record;
    if (!shard) {
      dropped.push({ name, reason });
      continue;
    }
    ({ training, heldOut })[side].push(shard.entry);
    hash.update(JSON.stringify([name, digest]));
    codecs = shard.codecs.filter((codec) => codecs?.includes(codec) ?? true);
    for (const [track, tally] of side === 'training' ? Object.entries(shard.tallies) : [])
      tallies.set(track, addTally(tallies.get(track), tally));
  }
  const manifest: Manifest = {
    format: FORMAT,
    model,
    fingerprint: hash.digest('hex'),
    data: `${training.length} conversations of "${corpus}"`,
    settings,
    training: training.reverse(),
    heldOut: heldOut.reverse(),
    dropped: [...(plan.dropped ?? []), ...dropped.reverse()],
    statistics: Object.fromEntries(
      [...tallies].map(([track, tally]) => [track, summarise(tally, buckets[track])]),
    ),
  };
  return { manifest, codecs: codecs ?? [] };
}

/** Removes what killed runs left, and shards that the manifest no longer lists. */
async function sweep(folder: string, { sources }: ShardPlan, manifest: Manifest): Promise<void> {
  const recorded = await recordedNames(folder);
  const known = new Set(recorded.map((name) => name + SHARD_EXTENSION));
  // Checkpoints end as shards do. Without a record, as in format 1, only the metadata tells them apart.
  const isShard = (path: string, name: string): boolean =>
    known.has(name) ||
    (name.endsWith(SHARD_EXTENSION) &&
      SHARD_KINDS.includes(new Shard(join(path, name), { name, frames: 0 }).kind() ?? ''));
  const sweepFolder = async (path: string, kept?: ShardEntry[]): Promise<void> => {
    const files = new Set(kept?.map(({ name }) => name + SHARD_EXTENSION));
    for (const file of await listIfThere(path)) {
      const isStale = kept && !files.has(file) && isShard(path, file);
      if (isStale || file.startsWith(PARTIAL))
        await rm(join(path, file), { force: true, recursive: true });
    }
  };
  await sweepFolder(folder);
  await sweepFolder(join(folder, RECORDS));
  for (const side of SIDES) await sweepFolder(join(folder, SIDE_FOLDERS[side]), manifest[side]);
  for (const codec of await cachedCodecs(folder))
    await sweepFolder(join(folder, TOKENS, codec), [...manifest.training, ...manifest.heldOut]);
  // Last, so that a run that is killed here still knows its shards.
  const names = new Set(sources.map(({ name }) => name));
  for (const name of recorded)
    if (!names.has(name)) await rm(recordPath(folder, name), { force: true });
}
