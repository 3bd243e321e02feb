import type { Job } from './job.js';

export type Timed = Pick<Job, 'run' | 'finish'>;

/** A sample lasts this long at least, so that its one wait for the device counts for little. */
const SAMPLE_MS = 20;
/** For V8 to optimise the code. */
const WARM_UP_MS = 120;
const SAMPLING_MS = 200;
const LEAST_SAMPLES = 3;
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

/** The median time of one run, the host's work included. */
export async function measure(job: Timed, estimate: number): Promise<number> {
  if (estimate > SLOW_MS) return estimate;
  // A run that outlasted the whole warm-up is as good a sample as any.
  const times = estimate > WARM_UP_MS ? [estimate] : [];
  const end = performance.now() + SAMPLING_MS;
  while (times.length < LEAST_SAMPLES || performance.now() < end)
    times.push(await sample(job, runsFor(estimate)));
  return median(times);
}
