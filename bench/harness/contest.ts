import type { Row } from '../rows/row.js';
import { disagreement, flawIn } from './agreement.js';
import type { Attempt } from './child.js';
import type { Entrant } from './entrant.js';
import type { Results } from './job.js';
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

/** Times a library's fastest form among those in which `objection` finds nothing. */
async function stand(
  entrant: Contender,
  row: Row,
  attempts: Attempt[],
  objection: (results: Results) => string | undefined,
): Promise<Standing> {
  const { library } = entrant;
  const verdicts = attempts.map((attempt) => {
    if ('error' in attempt)
      return {
        ...attempt,
        reason: `${attempt.unsupported ? 'lacks' : 'failed'}: ${attempt.error}`,
      };
    const fault = objection(attempt.results);
    return { ...attempt, reason: fault && `wrong: ${fault}` };
  });
  const sound = verdicts.filter(({ reason }) => !reason);
  try {
    const best = await entrant.ask(
      'time',
      sound.map(({ form }) => form),
    );
    if (!best) return { library, ms: null, reason: verdicts[0].reason };
    const notes = verdicts.map(({ form, reason, ...rest }) => {
      if (reason) return `${form} ${reason}`;
      return form === best.form && 'note' in rest && rest.note;
    });
    const note = notes.filter(Boolean).join('; ') || undefined;
    return { library, ms: best.ms / row.calls, form: best.form || undefined, note };
  } catch (error) {
    return { library, ms: null, reason: `failed: ${(error as Error).message}` };
  }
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
  const atOnce = together || (row.memory ?? 0) < LARGE_BYTES;
  const [[first], ...loaded] = await Promise.all([ours, ...(atOnce ? peers : [])].map(prepare));

  const own = await stand(ours, row, [first], flawIn);
  const objection = (theirs: Results): string | undefined =>
    own.ms !== null && 'results' in first
      ? disagreement(first.results, theirs, row.tolerance)
      : flawIn(theirs);
  const standings: Standing[] = [];
  for (const [index, peer] of peers.entries())
    standings.push(await stand(peer, row, loaded[index] ?? (await prepare(peer)), objection));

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
