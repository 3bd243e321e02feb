// A corpus as the papers use it: filtered, and with a tracker's jitter removed. Preparing, animating
// and scoring all read through here, so that a model is judged on the kind of motion it learned.
import { basename, join, resolve } from 'node:path';
import {
  aspectFault,
  drawStrangers,
  removeJitter,
  SMOOTHING_SECONDS,
  type Conversation,
} from '@dyad/dataset';
import {
  openCorpus,
  type Corpus,
  type MotionFileOptions,
  type Pair,
  type Recording,
} from '@dyad/dataset/node';
import type { Motion } from '@dyad/smplx';
import { Option, type Command } from 'commander';
import { describeError } from './errors.js';
import { numberParser } from './options.js';
import { stampOf } from './parts.js';

const FILTERS = {
  split: 'such as train, dev or test',
  label: 'improvised or naturalistic',
  vendor: 'recording sites, V00 to V03',
  relationship: 'stranger or familiar',
  interactionType: 'such as ipc_conversation or grounded_gesture',
};

export type Filters = Partial<Record<keyof typeof FILTERS, string[]>>;

export interface PairFlags extends Filters {
  smooth?: number;
}

export interface Processing {
  files: MotionFileOptions;
  /** Seconds, or 0 for none. */
  smoothing: number;
}

/** Why a pair is left out. */
export interface Dropped {
  dropped: string;
}

const parseList = (text: string): string[] =>
  text
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);

export const pairOptions = (): Option[] =>
  [
    ...Object.entries(FILTERS).map(([name, meaning]) => {
      const flag = name.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`);
      return new Option(`--${flag} <list>`, meaning).argParser(parseList);
    }),
    new Option(
      '--smooth <seconds>',
      `the Savitzky-Golay window (default: ${SMOOTHING_SECONDS} for Seamless, else 0 for none)`,
    ).argParser(numberParser('from 0 to 2 seconds', (n) => n >= 0 && n <= 2)),
  ].map((option) => option.helpGroup('For a published corpus:'));

export function addPairOptions(command: Command): Command {
  for (const option of pairOptions()) command.addOption(option);
  return command;
}

export function filtersOf(flags: Filters): Filters {
  return Object.fromEntries(
    Object.entries(flags).filter(([name, values]) => name in FILTERS && values),
  );
}

/** Seamless's poses come from a tracker that sees one frame at a time. Motion capture needs no filter. */
export function smoothingFor({ layout }: Pick<Corpus, 'layout'>, { smooth }: PairFlags): number {
  return smooth ?? (layout === 'seamless' ? SMOOTHING_SECONDS : 0);
}

/** Refuses a corpus with no pair, and one of the user's own folders with any fault. */
export async function openPairs(path: string, flags: Filters): Promise<Corpus> {
  const filters = filtersOf(flags);
  const corpus = await openCorpus(path, filters);
  const fault = corpus.problems.find(({ severity }) => severity === 'error');
  if (fault && corpus.layout === 'folders')
    throw new Error(
      `${basename(resolve(path)) === fault.id ? path : join(path, fault.id)}: ${fault.reason}`,
    );
  if (corpus.pairs.length > 0) return corpus;
  const chosen = Object.entries(filters).map(
    ([name, values]) => ` with ${name} ${values.join(' or ')}`,
  );
  throw new Error(
    `${path}: There is no whole pair${chosen.join(' and')}; dyad data check shows what is there.`,
  );
}

/** The pairs of the first of these splits that has any. */
export function firstSplit(pairs: Pair[], splits: (string | undefined)[]): Pair[] | undefined {
  return splits
    .map((name) => pairs.filter(({ split }) => split === name))
    .find(({ length }) => length > 0);
}

const recordingsOf = ({ a, b }: Pair): Recording[] => (a ? [a, b] : [b]);

export function stampOfPair(pair: Pair): string {
  // A conversation folder may hold annotations too.
  const paths = pair.folder ? [pair.folder] : recordingsOf(pair).flatMap(({ paths }) => paths);
  return paths.map(stampOf).sort().join();
}

/** Gives `use` a pair that passes the filters. */
export function usePair<Result>(
  pair: Pair,
  { files, smoothing }: Processing,
  use: (conversation: Conversation) => Result | Promise<Result>,
): Promise<Result | Dropped> {
  return sifted(pair, async () => {
    const conversation = await pair.read(files);
    for (const person of [conversation.a, conversation.b])
      person.motion = removeJitter(person.motion, smoothing);
    return use(conversation);
  });
}

/** Each pair's stranger, for a shuffled partner or GT (Random). Together they make one ring. */
export function strangersOf(pairs: Pair[], seed: number): Map<Pair, Pair> {
  return new Map(drawStrangers(pairs, seed).map((stranger, i) => [pairs[i], stranger]));
}

/** A motion of the first stranger round the ring that passes the filters, if any does. */
export async function readStranger(
  pair: Pair,
  who: 'a' | 'b',
  strangers: Map<Pair, Pair>,
  processing: Processing,
): Promise<Motion | undefined> {
  for (let next = strangers.get(pair); next && next !== pair; next = strangers.get(next)) {
    if (!next[who]) continue;
    const found = await usePair(next, processing, (conversation) => conversation[who].motion);
    if (!('dropped' in found)) return found;
  }
  return undefined;
}

/**
 * A published corpus has damage that nobody can mend, so a pair that fails is left out. A fault in
 * the user's own folder, or in the machine, is for the user to mend and stops the work.
 */
async function sifted<Result>(
  pair: Pair,
  read: () => Promise<Result | Dropped>,
): Promise<Result | Dropped> {
  try {
    for (const recording of recordingsOf(pair)) {
      const video = await recording.video();
      const fault = video && aspectFault(video);
      if (fault) return { dropped: `${recording.id}: ${fault}` };
    }
    return await read();
  } catch (error) {
    const message = describeError(error);
    if (!pair.folder && !isSystemError(error)) return { dropped: message };
    const place = pair.folder ?? pair.name;
    throw new Error(message.includes(place) ? message : `${place}: ${message}`, { cause: error });
  }
}

function isSystemError(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    'syscall' in error || /allocation failed/.test(error.message) || isSystemError(error.cause)
  );
}

/** A line about the pairs that were left out, if any were. */
export function describeDropped(dropped: { name: string; reason: string }[]): string[] {
  if (dropped.length === 0) return [];
  const [{ name, reason }] = dropped;
  const example = reason.includes(name) ? reason : `${name}: ${reason}`;
  return [`Left out ${dropped.length === 1 ? '' : `${dropped.length}, such as `}${example}`];
}
