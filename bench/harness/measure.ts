import type { Job } from './job.js';

export type Timed = Pick<Job, 'run' | 'finish'>;

/** A sample lasts this long at least, so that its one wait for the device counts for little. */
const SAMPLE_MS = 20;
/** For V8 to optimise the code. */
const WARM_UP_MS = 120;
const SAMPLING_MS = 80;
/** Rivals are timed in turn this often, so that a change in the machine's load falls on all. */
export const ROUNDS = 7;
/** A run this long is timed once: on a software adapter, some peers take many seconds. */
const SLOW_MS = 3000;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

async function sample(job: Timed, runs: number): Promise<number> {
  const start = performance.now();
  for (let run = 0; run < runs; run++) await job.run();
  await job.finish();
  return (performance.now() - start) / runs;
}

const runsFor = (ms: number): number => Math.ceil(SAMPLE_MS / ms);

/** Runs a job until it is warm, and gives the least time of a run so far. */
export async function warmUp(job: Timed, milliseconds = WARM_UP_MS): Promise<number> {
  let least = Infinity;
  const end = performance.now() + milliseconds;
  do least = Math.min(least, await sample(job, runsFor(least) || 1));
  while (performance.now() < end);
  return least;
}

/** One round: the median time of a run, the host's work included. */
export async function measure(job: Timed, estimate: number): Promise<number> {
  if (estimate > SLOW_MS) return estimate;
  // After another's turn, caches are cold and workers asleep.
  if (estimate < WARM_UP_MS) await sample(job, runsFor(estimate));
  const times: number[] = [];
  const end = performance.now() + SAMPLING_MS;
  do times.push(await sample(job, runsFor(estimate)));
  while (performance.now() < end);
  return median(times);
}

/** The time of each job, over rounds in which they take turns. */
export async function measureInTurn(jobs: readonly Timed[]): Promise<number[]> {
  const runs = [];
  for (const job of jobs) runs.push({ job, estimate: await warmUp(job), times: [] as number[] });
  for (let round = 0; round < ROUNDS; round++)
    for (const { job, estimate, times } of runs) times.push(await measure(job, estimate));
  return runs.map(({ times }) => median(times));
}
