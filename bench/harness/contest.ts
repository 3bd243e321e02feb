import type { Row } from '../rows/row.js';
import { disagreement, flawIn } from './agreement.js';
import type { Attempt, Choice } from './child.js';
import type { Entrant } from './entrant.js';
import type { Results } from './job.js';
import { median, ROUNDS } from './measure.js';
import type { Library, Scale } from './settings.js';

/** How one library did on a row. */
export interface Standing {
  library: Library;
  /** The median time of one call, or null with a `reason`. */
  ms: number | null;
  reason?: string;
  /** The fastest of the row's forms. */
  form?: string;
  note?: string;
}

export interface Outcome {
  name: string;
  ms: number | null;
  /** The fastest peer whose results agree with ours. */
  peer: Library | null;
  peerMs: number | null;
  adapter: string;
  /** The least that one call must read and write, and its arithmetic. */
  bytes?: number;
  flops?: number;
  copyRate: number;
  note?: string;
  peers: Standing[];
  /** Why our figure is missing, or is not to be trusted. */
  failure?: string;
}

/** Above this, libraries load a row one after another, since a GPU may not hold them all. */
const LARGE_BYTES = 1e9;

type Contender = Pick<Entrant, 'library' | 'ask'>;

/** A library that has loaded a row. `choice` is its fastest form in which no fault was found. */
interface Runner {
  entrant: Contender;
  choice?: Choice;
  standing: Standing;
}

const failed = (error: unknown): string => `failed: ${(error as Error).message}`;

async function qualify(
  entrant: Contender,
  attempts: Attempt[],
  objection: (results: Results) => string | undefined,
): Promise<Runner> {
  const standing: Standing = { library: entrant.library, ms: null };
  const verdicts = attempts.map((attempt) => {
    if ('error' in attempt)
      return {
        ...attempt,
        reason: `${attempt.unsupported ? 'lacks' : 'failed'}: ${attempt.error}`,
      };
    const fault = objection(attempt.results);
    return { ...attempt, reason: fault && `wrong: ${fault}` };
  });
  const sound = verdicts.filter(({ reason }) => !reason).map(({ form }) => form);
  try {
    const choice = await entrant.ask('choose', sound);
    if (!choice) return { entrant, standing: { ...standing, reason: verdicts[0].reason } };
    const notes = verdicts.map(({ form, reason, ...rest }) => {
      if (reason) return `${form} ${reason}`;
      return form === choice.form && 'note' in rest && rest.note;
    });
    const note = notes.filter(Boolean).join('; ') || undefined;
    return { entrant, choice, standing: { ...standing, form: choice.form || undefined, note } };
  } catch (error) {
    return { entrant, standing: { ...standing, reason: failed(error) } };
  }
}

/** Times the runners in turn, round after round, and frees what they loaded. */
async function race(runners: Runner[], row: Row): Promise<Standing[]> {
  const times = runners.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, { entrant, choice, standing }] of runners.entries()) {
      if (!choice || standing.reason) continue;
      await entrant.ask('time', choice).then(
        (ms) => times[i].push(ms / row.calls),
        (error) => (standing.reason = failed(error)),
      );
    }
  }
  await Promise.allSettled(runners.map(({ entrant }) => entrant.ask('release')));
  return runners.map(({ standing }, i) =>
    standing.reason ? standing : { ...standing, ms: median(times[i]) },
  );
}

/** Runs a row in every library. They may load it at once, but are timed one at a time. */
export async function contest(
  row: Row,
  scale: Scale,
  ours: Contender,
  peers: Contender[],
  together: boolean,
): Promise<Outcome> {
  const prepare = (entrant: Contender): Promise<Attempt[]> =>
    entrant
      .ask('prepare', row.title, scale)
      .catch(({ message }: Error) => [{ form: '', error: message, unsupported: false }]);
  const everyone = [ours, ...peers];
  const atOnce = together || (row.memory ?? 0) < LARGE_BYTES;
  let expected: Results | undefined;
  const objection = (results: Results): string | undefined =>
    expected ? disagreement(expected, results, row.tolerance) : flawIn(results);

  const finishers: Standing[] = [];
  for (const heat of atOnce ? [everyone] : everyone.map((entrant) => [entrant])) {
    const runners: Runner[] = [];
    for (const [i, attempts] of (await Promise.all(heat.map(prepare))).entries()) {
      const runner = await qualify(heat[i], attempts, objection);
      if (heat[i] === ours && runner.choice && 'results' in attempts[0])
        expected = attempts[0].results;
      runners.push(runner);
    }
    finishers.push(...(await race(runners, row)));
  }
  const [own, ...standings] = finishers;

  const [fastest] = standings
    .flatMap(({ library, ms }) => (ms === null ? [] : [{ library, ms }]))
    .sort((a, b) => a.ms - b.ms);
  const disputed = !fastest && standings.some(({ reason }) => reason?.startsWith('wrong'));
  return {
    name: `${scale.backend} ${row.title}`,
    ms: own.ms,
    peer: fastest?.library ?? null,
    peerMs: fastest?.ms ?? null,
    adapter: scale.adapter,
    bytes: row.bytes,
    flops: row.flops,
    copyRate: scale.copyRate,
    note: row.note,
    peers: standings,
    failure: own.reason ?? (disputed ? 'no peer agrees with our results' : undefined),
  };
}
