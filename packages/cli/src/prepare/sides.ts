// Which pairs are trained on and which held out. A published test split is neither, unless asked for.
import { realpathSync } from 'node:fs';
import { splitCorpus, type Split } from '@dyad/dataset';
import type { Corpus, Pair } from '@dyad/dataset/node';
import { firstSplit, openPairs, type Filters } from '../pairs.js';

export interface Sides extends Split<Pair>, Pick<Corpus, 'layout' | 'problems'> {}

export async function chooseSides(
  path: string,
  flags: Filters & { heldOut?: string },
): Promise<Sides> {
  const { pairs, layout, problems } = await openPairs(path, flags);
  const pool = flags.split ? pairs : firstSplit(pairs, ['train', undefined, 'dev']);
  if (!pool)
    throw new Error(
      `${path}: There is no train or dev split; fetch one, or pass --split ${pairs[0].split}.`,
    );
  if (flags.heldOut) {
    const heldOut = (await openPairs(flags.heldOut, { ...flags, split: undefined })).pairs;
    const taken = new Set(heldOut.map(identityOf));
    const training = pool.filter((pair) => !taken.has(identityOf(pair)));
    if (training.length > 0) return { training, heldOut, layout, problems };
    throw new Error(`${path}: Every conversation is held out; leave some to train on.`);
  }
  const dev = !flags.split && pool[0].split === 'train' && firstSplit(pairs, ['dev']);
  if (dev) return { training: pool, heldOut: dev, layout, problems };
  if (pool.length > 1) return { ...holdOutTenth(pool, layout), layout, problems };
  throw new Error(
    `${path}: One conversation leaves none to hold out; add more, or pass --held-out.`,
  );
}

const identityOf = ({ folder, name }: Pair): string =>
  folder ? realpathSync.native(folder) : name;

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
