// A corpus as the papers use it: filtered, and with a tracker's jitter removed. Preparing, animating
// and scoring all read through here, so that a model is judged on the kind of motion it learned.
import { realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { aspectFault, drawStrangers, removeJitter, type Conversation } from '@dyad/dataset';
import {
  openCorpus,
  type Corpus,
  type MotionFileOptions,
  type Pair,
  type Recording,
} from '@dyad/dataset/node';
import type { Motion } from '@dyad/smplx';
import { describeError } from './errors.js';
import { filtersOf, type Filters } from './pair-options.js';
import { stampOf } from './parts.js';
import { TowerFailure } from './speech/towers.js';

export interface Processing {
  files: MotionFileOptions;
  /** Seconds, or 0 for none. */
  smoothing: number;
}

/** Why a pair is left out. */
export interface Dropped {
  dropped: string;
}

/** A pair, recording or file that is not used. */
export interface LeftOut {
  name: string;
  reason: string;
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

/** What a model is scored on: the test split, or else dev, unless `--split` says otherwise. */
export async function openTestPairs(path: string, flags: Filters): Promise<Corpus> {
  const corpus = await openPairs(path, flags);
  const split = !flags.split && firstSplit(corpus.pairs, ['test', 'dev'])?.[0].split;
  // Listed anew, so that its problems are those of that split.
  return split ? openPairs(path, { ...flags, split: [split] }) : corpus;
}

/** What is left out before any pair is read. */
export const incompleteIn = ({ problems }: Corpus): LeftOut[] =>
  problems
    .filter(({ severity }) => severity === 'error')
    .map(({ id, reason }) => ({ name: id, reason }));

/** The same for one pair, by whichever path its corpus was opened. */
export const identityOf = ({ folder, name }: Pair): string =>
  folder ? realpathSync.native(folder) : name;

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
    error instanceof TowerFailure ||
    'syscall' in error ||
    /allocation failed/.test(error.message) ||
    isSystemError(error.cause)
  );
}

/** A line about the pairs that were left out, if any were. */
export function describeDropped(dropped: LeftOut[]): string[] {
  if (dropped.length === 0) return [];
  const [{ name, reason }] = dropped;
  const example = reason.includes(name) ? reason : `${name}: ${reason}`;
  return [`Left out ${dropped.length === 1 ? '' : `${dropped.length}, such as `}${example}`];
}
