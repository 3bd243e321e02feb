import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Split } from '../../split.js';
import { readJsonIfThere } from './files.js';
import {
  codecId,
  CONFIG,
  FORMAT,
  MANIFEST,
  manifestSchema,
  RECORDS,
  SETTINGS,
  sha256,
  SHARD_EXTENSION,
  shardPath,
  SIDE_FOLDERS,
  SIDES,
  stretchesOf,
  tokenPath,
  TOKENS,
  type Manifest,
  type ShardEntry,
  type Side,
} from './manifest.js';
import { recordedNames } from './records.js';
import { Shard } from './shard.js';

export interface Prepared extends Split<Shard>, Omit<Manifest, Side | 'format'> {
  folder: string;
  /** The model's configuration, not yet checked. */
  config: unknown;
  /** The codes that this codec's file gave, in the shards' order, if they are cached and current. */
  tokens(codec: Uint8Array): Promise<Split<Shard> | undefined>;
}

/** Whether `dyad data prepare` has written to a folder, to the end or not. */
export function isPrepared(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  return has(SETTINGS) || (has(CONFIG) && has(SIDE_FOLDERS.training));
}

/** The settings that a folder was last prepared with, to the end or not; none until it holds a conversation. */
export async function preparedSettings(folder: string): Promise<Record<string, unknown>> {
  if ((await recordedNames(folder)).length === 0) return {};
  return { ...((await readJsonIfThere(join(folder, SETTINGS))) as object | null | undefined) };
}

/** Opens what `dyad data prepare` wrote. It reads the manifest, and none of the shards. */
export async function openPrepared(folder: string): Promise<Prepared> {
  if (!isPrepared(folder))
    throw new Error(`${folder}: Nothing is prepared here; make it with dyad data prepare.`);
  const manifest = await readManifest(folder);
  const config = await readJsonIfThere(join(folder, CONFIG));
  if (!config)
    throw new Error(`${join(folder, CONFIG)}: It is not JSON; run dyad data prepare again.`);
  const shards = (pathOf: (side: Side, name: string) => string): Split<Shard> => {
    const [training, heldOut] = SIDES.map((side) =>
      manifest[side].map((entry) => new Shard(pathOf(side, entry.name), entry)),
    );
    return { training, heldOut };
  };
  return {
    ...manifest,
    ...shards((side, name) => shardPath(folder, side, name)),
    folder,
    config,
    async tokens(codec) {
      const id = codecId(codec);
      const found = await readJsonIfThere(join(folder, TOKENS, id, MANIFEST));
      if (!isDeepStrictEqual(found, { format: FORMAT, fingerprint: manifest.fingerprint })) return;
      return shards((_, name) => tokenPath(folder, id, name));
    },
  };
}

async function readManifest(folder: string): Promise<Omit<Manifest, 'format'>> {
  const path = join(folder, MANIFEST);
  const json = (await readJsonIfThere(path)) as { format?: unknown } | null | undefined;
  if (json === undefined) {
    if (!existsSync(join(folder, RECORDS))) return listFirstFormat(folder);
    throw new Error(`${folder}: It is not prepared to the end; run dyad data prepare again.`);
  }
  if (typeof json?.format === 'number' && json.format > FORMAT) {
    throw new Error(
      `${path}: It has format ${json.format}, and this version reads ${FORMAT}; update dyad.`,
    );
  }
  const { data } = manifestSchema.safeParse(json);
  if (!data) throw new Error(`${path}: It is damaged; run dyad data prepare again.`);
  return data;
}

/** Format 1 has the same shards and no manifest, so their headers stand in for one. */
async function listFirstFormat(folder: string): Promise<Omit<Manifest, 'format'>> {
  const sides: Split<ShardEntry> = { training: [], heldOut: [] };
  for (const side of SIDES) {
    for (const file of (await readdir(join(folder, SIDE_FOLDERS[side]))).sort()) {
      if (file.startsWith('.') || !file.endsWith(SHARD_EXTENSION)) continue;
      const name = basename(file, SHARD_EXTENSION);
      const shard = new Shard(shardPath(folder, side, name), { name, frames: 0 });
      const { valid, ...others } = shard.shapes();
      const stretches = valid && [0, 1].map((who) => shard.ints('valid', who, 1)).map(stretchesOf);
      const frames = valid ? valid[1] : (Object.values(others).at(0)?.[0] ?? 0);
      sides[side].push({ name, frames, stretches });
    }
  }
  return {
    ...sides,
    model: sides.training.at(0)?.stretches ? 'dyaplex' : 'flow',
    fingerprint: sha256(JSON.stringify(sides)),
    data: `${sides.training.length} conversations of "${basename(resolve(folder))}"`,
    settings: {},
    dropped: [],
    statistics: {},
  };
}
