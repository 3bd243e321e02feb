import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { shareOf, type Rank } from '@dyad/dataset';
import { shareJob } from '../parts.js';
import { addPart, toPart, type Part, type Scored, type Shard } from './shard.js';
import { scoreInThreads } from './threads.js';

const FILE = 'scores';

interface Sharing {
  rank: Rank;
  /** Where the ranks' parts meet. */
  folder: string;
  stamps: () => string[];
  threads?: number;
}

/** Scores this rank's clips. The last rank to end gets the scores of all. */
export function scoreInRanks(
  whole: Shard,
  { rank, folder, stamps, threads }: Sharing,
): Promise<Scored | undefined> {
  return shareJob(rank, {
    folder,
    inputs: [whole, stamps()],
    async work(part) {
      const scored = await scoreInThreads({ ...whole, jobs: shareOf(whole.jobs, rank) }, threads);
      await writeFile(join(part, FILE), serialize(toPart(scored)), { flush: true });
    },
    async merge(parts) {
      let total: Scored | undefined;
      for (const part of parts)
        total = addPart(total, deserialize(await readFile(join(part, FILE))) as Part);
      return total;
    },
  });
}
