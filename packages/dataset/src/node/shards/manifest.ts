// The layout of a prepared folder, as docs/prepare.md specifies it.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { listIfThere } from './files.js';

export const FORMAT = 2;
export const MANIFEST = 'manifest.json';
export const CONFIG = 'config.json';
export const RECORDS = 'records';
export const SETTINGS = `${RECORDS}/settings.json`;
export const TOKENS = 'tokens';
export const SIDES = ['training', 'heldOut'] as const;
export const SIDE_FOLDERS = { training: 'training', heldOut: 'held-out' };
export const SHARD_EXTENSION = '.safetensors';

export type Side = (typeof SIDES)[number];

export const sha256 = (content: Uint8Array | string): string =>
  createHash('sha256').update(content).digest('hex');

export const shardPath = (folder: string, side: Side, name: string): string =>
  join(folder, SIDE_FOLDERS[side], name + SHARD_EXTENSION);

/** Names a codec's tokens, from its checkpoint file. */
export const codecId = (codec: Uint8Array): string => sha256(codec).slice(0, 16);

export const tokenPath = (folder: string, codec: string, name: string): string =>
  join(folder, TOKENS, codec, name + SHARD_EXTENSION);

export async function cachedCodecs(folder: string): Promise<string[]> {
  return (await listIfThere(join(folder, TOKENS))).filter((name) => /^[\da-f]{16}$/.test(name));
}

const count = z.int().nonnegative();
const numbers = z.array(z.number());

export const entrySchema = z
  .object({
    name: z.string().regex(/^[^/\0]+$/),
    frames: count,
    /** A's and B's runs of valid steps, each [start, end). Flow shards mark theirs with NaN instead. */
    stretches: z.array(z.array(z.tuple([count, count]))).optional(),
  })
  .refine(({ frames, stretches = [] }) =>
    stretches.flat().every(([start, end]) => start < end && end <= frames),
  );

const statisticsSchema = z.object({
  /** Each [width], over the valid frames of the training side. */
  count: numbers,
  mean: numbers,
  deviation: numbers,
  /** [width][buckets - 1] */
  thresholds: z.array(numbers).optional(),
});

export const manifestSchema = z.object({
  format: z.literal(FORMAT),
  model: z.enum(['dyaplex', 'flow']),
  fingerprint: z.string(),
  data: z.string(),
  settings: z.record(z.string(), z.unknown()),
  training: z.array(entrySchema),
  heldOut: z.array(entrySchema),
  dropped: z.array(z.object({ name: z.string(), reason: z.string() })),
  statistics: z.record(z.string(), statisticsSchema),
});

export type ShardEntry = z.infer<typeof entrySchema>;
export type TrackStatistics = z.infer<typeof statisticsSchema>;
export type Manifest = z.infer<typeof manifestSchema>;

/** The runs of non-zero values, each [start, end). */
export function stretchesOf(valid: ArrayLike<number>): [number, number][] {
  const found: [number, number][] = [];
  for (let start = 0, end = 0; start < valid.length; start = ++end) {
    while (valid[end]) end++;
    if (end > start) found.push([start, end]);
  }
  return found;
}
