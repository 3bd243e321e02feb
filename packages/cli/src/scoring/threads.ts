import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { drawStrangers } from '@dyad/dataset';
import type { Matches } from '@dyad/dataset/node';
import { Evaluation, type Results } from '@dyad/metrics';
import { noteMapUse } from '../motion-files.js';
import { withProgress } from '../progress.js';
import { scoreShard, type Shard } from './shard.js';

/** Each thread keeps an evaluation of its own, and takes about a second to start and merge. */
const USUAL_THREADS = 4;
const CLIPS_WORTH_A_THREAD = 25;

/** Deals the clips into a shard for each thread, this one included, and merges what they find. */
export async function scoreInThreads(
  clips: Matches['clips'],
  shared: Omit<Shard, 'jobs'>,
  threads = Math.min(
    availableParallelism(),
    USUAL_THREADS,
    Math.ceil(clips.length / CLIPS_WORTH_A_THREAD),
  ),
): Promise<Results> {
  const strangers = clips.length > 1 ? drawStrangers(clips, shared.scoring.seed) : [];
  const jobs = clips.map((clip, i) => ({ ...clip, stranger: strangers.at(i)?.reference }));
  const [own, ...others] = Array.from(
    { length: Math.min(threads, jobs.length) },
    (_, thread): Shard => ({
      jobs: jobs.filter((_, i) => i % threads === thread),
      ...shared,
    }),
  );
  const workers = others.map(
    (workerData) => new Worker(new URL('worker.js', import.meta.url), { workerData }),
  );
  const stop = new AbortController();
  try {
    return await withProgress('Scoring', own.jobs.length, async (update) => {
      const [evaluation, ...messages] = await Promise.all([
        scoreShard(own, (done) => {
          stop.signal.throwIfAborted();
          update(done);
        }),
        ...workers.map((worker) => once(worker, 'message')),
      ]);
      for (const [{ bytes, usedMap }] of messages) {
        evaluation.merge(Evaluation.deserialise(bytes));
        if (usedMap) noteMapUse();
      }
      return evaluation.results();
    });
  } finally {
    stop.abort();
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}
