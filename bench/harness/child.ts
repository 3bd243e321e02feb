// The process of one library, which answers its `Entrant`.
import { napDuring } from '../../packages/core-tensor/src/node/nap.js';
import { openPeer } from '../peers/open.js';
import type { Peer, Workload } from '../peers/workload.js';
import { listRows } from '../rows/list.js';
import type { Row } from '../rows/row.js';
import { Unsupported, type Job, type Results } from './job.js';
import { measure, warmUp } from './measure.js';
import { openOurs, survey } from './ours.js';
import { isSoftware, OURS, type Library, type Scale, type Settings } from './settings.js';

/** One of a row's forms after its first run. */
export type Attempt = { form: string } & (
  { results: Results; note?: string } | { error: string; unsupported: boolean }
);
export type Choice = { form: string; estimate: number };
export type Reply = { value: unknown } | { error: string };
export type Requests = typeof requests;

/** A GPU lowers its clock while it waits for shaders to compile, and is slow to raise it. */
const WAKE_MS = 500;

const library = process.argv[2] as Library;
const settings = JSON.parse(process.argv[3]) as Settings;
const jobs = new Map<string, Job>();

function firstLine(error: unknown): string {
  if (process.env.DEBUG) console.error(error);
  return String((error as Error)?.message ?? error).split('\n')[0];
}

/** The ways in which this library can load a row. */
type Loaders = (row: Row) => { form: string; load(): Promise<Job> }[];

/** Our device waits for a software adapter without taking a core from it, so the peers get to as well. */
const waitingIdly = (job: Job): Job => ({
  ...job,
  run: () => {
    const running = job.run();
    return running instanceof Promise ? napDuring(running) : running;
  },
  finish: () => napDuring(job.finish()),
});

async function loadArranged(peer: Peer, workload: Workload): Promise<Job> {
  const job = await peer.load(workload);
  const read = async (): Promise<Results> => {
    const results = await job.read();
    for (const [name, values] of Object.entries(results))
      if (values instanceof Float32Array)
        results[name] = workload.arrange?.(values, name) ?? values;
    return results;
  };
  return { ...job, read };
}

async function open(): Promise<Loaders> {
  if (library === OURS) {
    const device = await openOurs(settings);
    return (row) => [{ form: '', load: () => row.ours(device) }];
  }
  const peer = await openPeer(library, settings);
  return (row) =>
    row.forms
      .filter(({ only }) => only?.includes(library) ?? true)
      .map(({ name, workload }) => ({ form: name, load: () => loadArranged(peer, workload()) }));
}

const opening = open();
// The first request reports it.
opening.catch(() => {});

const requests = {
  survey: () => survey(settings),

  /** Loads each form of a row and runs it once. */
  async prepare(title: string, scale: Scale): Promise<Attempt[]> {
    const [row] = listRows(scale).filter((row) => row.title === title);
    const attempts: Attempt[] = [];
    for (const { form, load } of (await opening)(row)) {
      try {
        const job = await load();
        jobs.set(form, library !== OURS && isSoftware(scale) ? waitingIdly(job) : job);
        await job.run();
        attempts.push({ form, results: await job.read(), note: job.note });
      } catch (error) {
        attempts.push({ form, error: firstLine(error), unsupported: error instanceof Unsupported });
      }
    }
    return attempts;
  },

  /** Finds the fastest of these forms. */
  async choose(forms: string[]): Promise<Choice | undefined> {
    const trials: Choice[] = [];
    for (const [form, job] of jobs) {
      const wakes = trials.length === 0 && settings.backend === 'webgpu';
      if (forms.includes(form))
        trials.push({ form, estimate: await warmUp(job, wakes ? WAKE_MS : undefined) });
    }
    return trials.sort((a, b) => a.estimate - b.estimate)[0];
  },

  time: ({ form, estimate }: Choice) => measure(jobs.get(form) as Job, estimate),

  async release(): Promise<void> {
    const loaded = [...jobs.values()];
    jobs.clear();
    for (const job of loaded) await job.dispose();
  },
};

process.on('message', async ({ name, args }: { name: keyof Requests; args: unknown[] }) => {
  try {
    process.send?.({ value: await Reflect.apply(requests[name], undefined, args) });
  } catch (error) {
    process.send?.({ error: firstLine(error) });
  }
});
process.on('disconnect', () => process.exit());
