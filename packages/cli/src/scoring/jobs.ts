// What there is to score: generated clips, matched by name with real files or with a corpus's pairs.
import { drawStrangers } from '@dyad/dataset';
import {
  matchClips,
  openCorpus,
  type ClipFiles,
  type Corpus,
  type Matches,
} from '@dyad/dataset/node';
import { filtersOf, smoothingFor, type Filters, type PairFlags } from '../pair-options.js';
import { stampOfPair } from '../pairs.js';
import { stampOf } from '../parts.js';

export interface Job {
  name: string;
  /** Each system's clip, and then each one's shuffled clip if there are any. */
  generated: ClipFiles[];
  /** Both are absent where the real motion is a corpus's pair. */
  reference?: ClipFiles;
  stranger?: ClipFiles;
}

/** How to open the reference again. */
export interface PublishedCorpus {
  path: string;
  filters: Filters;
  smoothing: number;
  /** Of all the pairs that are scored, by any thread or rank. */
  names: string[];
}

export interface Found extends Pick<Matches, 'unmatched'> {
  jobs: Job[];
  corpus?: PublishedCorpus;
  /** Changes whenever a file that is scored does. */
  stamps: () => string[];
}

type Flags = PairFlags & { seed: number };

export async function findJobs(
  reference: string,
  generated: string[],
  flags: Flags,
): Promise<Found> {
  const filters = filtersOf(flags);
  if (Object.keys(filters).length > 0 || flags.smooth)
    return matchPairs(reference, await openCorpus(reference, filters), generated, flags);
  // Loose files come first: a flat folder may hold Seamless's files, each scored as one person.
  try {
    return await matchFiles(reference, generated, flags);
  } catch (error) {
    const corpus = await openCorpus(reference).catch(() => undefined);
    if (!corpus || corpus.layout === 'folders') throw error;
    return matchPairs(reference, corpus, generated, flags);
  }
}

const stampsOf = (clips: ClipFiles[]): string[] =>
  clips.flatMap(({ agent, partner, audio }) =>
    [agent, partner, audio].flatMap((path) => (path ? stampOf(path) : [])),
  );

async function matchFiles(reference: string, generated: string[], { seed }: Flags): Promise<Found> {
  const { clips, unmatched } = await matchClips(reference, generated);
  const strangers = clips.length > 1 ? drawStrangers(clips, seed) : [];
  return {
    jobs: clips.map((clip, i) => ({ ...clip, stranger: strangers.at(i)?.reference })),
    unmatched,
    stamps: () => stampsOf(clips.flatMap((clip) => [clip.reference, ...clip.generated])),
  };
}

async function matchPairs(
  path: string,
  corpus: Corpus,
  [first, ...others]: string[],
  flags: Flags,
): Promise<Found> {
  const keyOf = ({ name }: { name: string }): string => name.normalize().toLowerCase();
  const { clips, unmatched } = await matchClips(first, others);
  const made = new Map(clips.map((clip) => [keyOf(clip), [clip.reference, ...clip.generated]]));
  const pairs = corpus.pairs.filter((pair) => made.has(keyOf(pair)));
  if (pairs.length === 0) {
    throw new Error(
      `No clip is in every folder (${path} has ${corpus.pairs.at(0)?.name ?? 'no whole pair'}, ${first} has ${clips[0].name}); give matching clips the same name.`,
    );
  }
  const jobs = pairs.map((pair) => ({ name: pair.name, generated: made.get(keyOf(pair)) ?? [] }));

  // Nobody expects the training split among the generated clips.
  const splits = new Set(pairs.map(({ split }) => split));
  const filters = filtersOf(flags);
  const [real, listed] = [new Set(pairs.map(keyOf)), new Set(unmatched.map(keyOf))];
  const lacking = corpus.pairs.filter(
    (pair) => splits.has(pair.split) && !real.has(keyOf(pair)) && !listed.has(keyOf(pair)),
  );
  const strays = clips.filter((clip) => !real.has(keyOf(clip)));
  const searched = Object.keys(filters).length > 0 ? `${path} as filtered` : path;
  if (!splits.has(undefined)) filters.split = [...splits].map(String);
  return {
    jobs,
    unmatched: [
      ...unmatched,
      ...lacking.map(({ name }) => ({ name, missingFrom: [first, ...others] })),
      ...strays.map(({ name }) => ({ name, missingFrom: [searched] })),
    ],
    corpus: {
      path,
      filters,
      smoothing: smoothingFor(corpus, flags),
      names: jobs.map(({ name }) => name),
    },
    stamps: () => [...pairs.map(stampOfPair), ...stampsOf(jobs.flatMap((job) => job.generated))],
  };
}
