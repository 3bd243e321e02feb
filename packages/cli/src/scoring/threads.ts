import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { shareOf } from '@dyad/dataset';
import { withProgress } from '../progress.js';
import { addPart, scoreShard, type Part, type Scored, type Shard } from './shard.js';

/** Each thread keeps an evaluation of its own, and takes about a second to start and merge. */
const USUAL_THREADS = 4;
const CLIPS_WORTH_A_THREAD = 25;

/** Deals the clips into a shard for each thread, this one included, and merges what they find. */
export async function scoreInThreads(
  { jobs, ...shared }: Shard,
  threads = Math.min(
    availableParallelism(),
    USUAL_THREADS,
    Math.ceil(jobs.length / CLIPS_WORTH_A_THREAD),
  ),
): Promise<Scored> {
  const worldSize = Math.max(1, Math.min(threads, jobs.length));
  const [own, ...others] = Array.from({ length: worldSize }, (_, rank): Shard => ({
    jobs: shareOf(jobs, { rank, worldSize }),
    ...shared,
  }));
  const workers = others.map(
    (workerData) => new Worker(new URL('worker.js', import.meta.url), { workerData }),
  );
  const stop = new AbortController();
  try {
    return await withProgress('Scoring', own.jobs.length, async (update) => {
      const [scored, ...messages] = await Promise.all([
        scoreShard(own, (done) => {
          stop.signal.throwIfAborted();
          update(done);
        }),
        ...workers.map((worker) => once(worker, 'message')),
      ]);
      return messages.reduce<Scored>((total, [part]) => addPart(total, part as Part), scored);
    });
  } finally {
    stop.abort();
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}
