import { entryOf } from './listing.js';
import { sortProblems } from './open.js';
import { error, RecordingError } from './problems.js';
import type { Corpus, CorpusLayout, Pair, PairFacts, Problem, ReadOptions } from './types.js';

export interface CorpusReport {
  layout: CorpusLayout;
  /** How many can be used. What follows, down to the problems, is about those. */
  pairs: number;
  /** How many recordings have no partner here. */
  unpaired: number;
  /** Of conversation: an hour of two people is one. */
  hours: number;
  /** The share of frames in which the tracker saw the body. */
  validShare: number | null;
  splits: Record<string, { pairs: number; hours: number }>;
  /** How many recordings are at each rate. */
  frameRates: Record<string, number>;
  /** People who are in more than one split, with those splits. */
  sharedParticipants: Record<string, string[]>;
  problems: Problem[];
}

export interface CheckOptions extends Omit<ReadOptions, 'onWarning'> {
  /** Told how many pairs have been read. */
  onProgress?: (done: number) => void;
}

/** Reads every pair, one at a time, and says what can be used and what is wrong. */
export async function checkCorpus(
  corpus: Corpus,
  { onProgress, ...options }: CheckOptions = {},
): Promise<CorpusReport> {
  const problems = [...corpus.problems];
  const usable: { pair: Pair; facts: PairFacts }[] = [];
  for (const [index, pair] of corpus.pairs.entries()) {
    try {
      const facts = await pair.check({ ...options, onWarning: (found) => problems.push(found) });
      usable.push({ pair, facts });
    } catch (failure) {
      for (const cause of failure instanceof AggregateError ? failure.errors : [failure]) {
        if (!(cause instanceof RecordingError)) throw cause;
        problems.push(error(cause.id, cause.reason));
      }
    }
    onProgress?.(index + 1);
  }

  const splits = new Map<string, { pairs: number; hours: number }>();
  const frameRates: Record<string, number> = {};
  const people = new Map<string, Set<string>>();
  let [seconds, validSeconds] = [0, 0];
  for (const { pair, facts } of usable) {
    seconds += facts.seconds;
    validSeconds += facts.seconds * facts.validShare;
    for (const rate of facts.frameRates.map((fps) => Number(fps.toFixed(2))))
      frameRates[rate] = (frameRates[rate] ?? 0) + 1;
    if (!pair.split) continue;
    const split = entryOf(splits, pair.split, { pairs: 0, hours: 0 });
    split.pairs++;
    split.hours += facts.seconds / 3600;
    for (const person of [pair.a?.participant, pair.b.participant])
      if (person) entryOf(people, person, new Set()).add(pair.split);
  }
  return {
    layout: corpus.layout,
    pairs: usable.length,
    unpaired: corpus.unpaired.length,
    hours: seconds / 3600,
    validShare: seconds > 0 ? validSeconds / seconds : null,
    splits: Object.fromEntries(splits),
    frameRates,
    sharedParticipants: Object.fromEntries(
      [...people].flatMap(([person, seen]) => (seen.size > 1 ? [[person, [...seen].sort()]] : [])),
    ),
    problems: sortProblems(problems),
  };
}
