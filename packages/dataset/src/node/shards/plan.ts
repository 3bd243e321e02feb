// What a prepared folder is to hold. Models come in through `make` and `tokeniser`.
import { FORMAT, sha256, type Manifest, type ShardEntry, type Side } from './manifest.js';
import type { Shard } from './shard.js';
import type { States } from './states.js';

/** A conversation that has yet to be read. */
export interface ShardSource {
  /** Unique on both sides together. */
  name: string;
  side: Side;
  /** Changes whenever its files do. */
  stamp: string;
}

export interface ShardContents extends Omit<ShardEntry, 'name'> {
  /** The safetensors file. */
  bytes: Uint8Array;
  /** Tensors to add to it in bfloat16, which are never whole in memory. */
  states?: Record<string, States>;
  /** Rows [frames, width] to count in the statistics. Several may have one name. */
  tracks: { name: string; width: number; values: Float32Array }[];
}

export interface ShardPlan<Source extends ShardSource = ShardSource> extends Pick<
  Manifest,
  'model' | 'settings'
> {
  /** The corpus's name, for checkpoints to record. */
  corpus: string;
  config: unknown;
  /** In the same order for every rank. */
  sources: Source[];
  /** What was left out before it was read. */
  dropped?: Manifest['dropped'];
  /** Further files of the folder, by name. One without bytes is removed. */
  files?: Record<string, Uint8Array | undefined>;
  /** The tracks that need thresholds, with their numbers of buckets. */
  buckets?: Record<string, number>;
  make(source: Source): Promise<ShardContents | { dropped: string }>;
  /** `id` is the codec's `codecId`, and `encode` gives the file of a shard's tokens. */
  tokeniser?: { id: string; encode(shard: Shard): Promise<Uint8Array> };
}

/** Makes the key of a source's record, which no other settings or files would give. */
export function keysOf({ model, settings }: ShardPlan): (source: ShardSource) => string {
  const shared = sha256(JSON.stringify([FORMAT, model, settings]));
  return ({ side, stamp }) => sha256(JSON.stringify([shared, side, stamp]));
}
