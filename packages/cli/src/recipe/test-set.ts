// The conversations that a recipe is scored on, which it must never train on.
import type { Pair } from '@dyad/dataset/node';
import { printNote } from '../motion-files.js';
import type { Filters } from '../pair-options.js';
import { identityOf, openTestPairs } from '../pairs.js';
import { chooseSides } from '../prepare/sides.js';
import type { Recipe } from './config.js';

/** `preparing` and `animating` are those commands' options. */
export async function findTestSet(
  { corpus, test = corpus }: Recipe,
  preparing: Filters,
  animating: Filters,
): Promise<Pair[]> {
  const { pairs } = await openTestPairs(test, animating);
  const scored = new Set(pairs.map(identityOf));
  const isScored = (pair: Pair): boolean => scored.has(identityOf(pair));
  const { training, heldOut } = await chooseSides(corpus, preparing);
  const seen = training.find(isScored);
  if (seen) {
    const remedy = seen.split ? 'fetch the test split too' : 'name other conversations as "test"';
    throw new Error(`${seen.name} would be both trained on and scored; ${remedy}.`);
  }
  if (pairs.filter(({ a }) => a).length < 2)
    throw new Error(
      `${test}: Δ-User shuffles partners among the scored conversations; give two or more that have one.`,
    );
  if (heldOut.some(isScored))
    printNote(
      'The scored conversations also choose the checkpoints, which flatters the scores a little.',
    );
  return pairs;
}
