// Which pairs are trained on and which held out. A published test split is neither, unless asked for.
import { splitCorpus, type Split } from '@dyad/dataset';
import type { Corpus, Pair } from '@dyad/dataset/node';
import { smoothingFor, type PairFlags } from '../pair-options.js';
import { firstSplit, identityOf, incompleteIn, openPairs, type LeftOut } from '../pairs.js';

export interface Sides extends Split<Pair> {
  /** Seconds. The sides may come from corpora of two kinds. */
  smoothing: Record<keyof Split<Pair>, number>;
  dropped: LeftOut[];
}

const NO_SPLIT =
  'It is in no split, though others are in train; put it in its folder, or in the list of splits.';

export async function chooseSides(
  path: string,
  flags: PairFlags & { heldOut?: string },
): Promise<Sides> {
  const corpus = await openPairs(path, flags);
  const { pairs } = corpus;
  const pool = flags.split ? pairs : firstSplit(pairs, ['train', undefined, 'dev']);
  if (!pool)
    throw new Error(
      `${path}: There is no train or dev split; fetch one, or pass --split ${pairs[0].split}.`,
    );
  const unplaced = pool[0].split ? pairs.filter(({ split }) => !split) : [];
  const dropped = [
    ...incompleteIn(corpus),
    ...unplaced.map(({ name }) => ({ name, reason: NO_SPLIT })),
  ];
  const smooth = smoothingFor(corpus, flags);

  if (flags.heldOut) {
    const other = await openPairs(flags.heldOut, { ...flags, split: undefined });
    const heldOut = firstSplit(other.pairs, ['dev']) ?? other.pairs;
    const taken = new Set(heldOut.map(identityOf));
    const training = pool.filter((pair) => !taken.has(identityOf(pair)));
    if (training.length === 0)
      throw new Error(`${path}: Every conversation is held out; leave some to train on.`);
    const named = new Set(dropped.map(({ name }) => name));
    return {
      training,
      heldOut,
      smoothing: { training: smooth, heldOut: smoothingFor(other, flags) },
      dropped: [...dropped, ...incompleteIn(other).filter(({ name }) => !named.has(name))],
    };
  }
  const rest = { smoothing: { training: smooth, heldOut: smooth }, dropped };
  const dev = !flags.split && pool[0].split !== 'dev' && firstSplit(pairs, ['dev']);
  if (dev) return { training: pool, heldOut: dev, ...rest };
  if (pool.length > 1) return { ...holdOutTenth(pool, corpus.layout), ...rest };
  throw new Error(
    `${path}: One conversation leaves none to hold out; add more, or pass --held-out.`,
  );
}

/** The same two people record a whole Seamless session, so sessions are held out whole if there are two. */
function holdOutTenth(pairs: Pair[], layout: Corpus['layout']): Split<Pair> {
  const sessionOf = ({ name }: Pair): string => name.split('_', 2).join('_');
  const sessions = [...new Set(pairs.map(sessionOf))];
  if (layout !== 'seamless' || sessions.length < 2) return splitCorpus(pairs);
  const held = new Set(splitCorpus(sessions).heldOut);
  return {
    training: pairs.filter((pair) => !held.has(sessionOf(pair))),
    heldOut: pairs.filter((pair) => held.has(sessionOf(pair))),
  };
}
