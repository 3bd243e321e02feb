// What became of each conversation. A record is written after its shard, and vouches for it.
import { join } from 'node:path';
import * as z from 'zod';
import { listIfThere, readJsonIfThere, writeWhole } from './files.js';
import { entrySchema, RECORDS } from './manifest.js';
import { tallySchema } from './statistics.js';

const EXTENSION = '.record';

const recordSchema = z.object({
  /** Stands for the settings, the side and the source's files. */
  key: z.string(),
  /** Stands for the outcome: the side and the shard's bytes. */
  digest: z.string(),
  dropped: z.string().optional(),
  shard: z
    .object({
      entry: entrySchema,
      bytes: z.int(),
      tallies: z.record(z.string(), tallySchema),
      /** Those whose tokens were made from this very shard. */
      codecs: z.array(z.string()),
    })
    .optional(),
});

export type ShardRecord = z.infer<typeof recordSchema>;

export const recordPath = (folder: string, name: string): string =>
  join(folder, RECORDS, name + EXTENSION);

/** One that is damaged counts as none, so its conversation is prepared again. */
export async function readRecord(folder: string, name: string): Promise<ShardRecord | undefined> {
  return recordSchema.safeParse(await readJsonIfThere(recordPath(folder, name))).data;
}

export function writeRecord(folder: string, name: string, record: ShardRecord): Promise<void> {
  return writeWhole(recordPath(folder, name), JSON.stringify(recordSchema.parse(record)));
}

export async function recordedNames(folder: string): Promise<string[]> {
  const files = await listIfThere(join(folder, RECORDS));
  return files
    .filter((file) => file.endsWith(EXTENSION))
    .map((file) => file.slice(0, -EXTENSION.length));
}
