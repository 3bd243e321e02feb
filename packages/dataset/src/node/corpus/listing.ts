// What the reader of each layout takes and gives.
import { error } from './problems.js';
import type { Tracks } from './recording.js';
import type { Selection } from './selection.js';
import type { Corpus, Problem } from './types.js';
import type { Tree } from './walk.js';

export type Listing = Omit<Corpus, 'layout'>;
export type Lister = (tree: Tree, selection: Selection) => Promise<Listing>;

export const emptyListing = (): Listing => ({ pairs: [], unpaired: [], problems: [] });

/** Whether a recording has motion and audio. If not, `problems` is told which of `names` it lacks. */
export function hasTracks<Files extends Partial<Tracks>>(
  id: string,
  files: Files,
  names: Record<keyof Tracks, string>,
  problems: Problem[],
): files is Files & Tracks {
  const lacking = (['motion', 'audio'] as const).filter((track) => !files[track]);
  if (lacking.length === 0) return true;
  const list = lacking.map((track) => `${track} (${names[track]})`).join(' and ');
  problems.push(error(id, `The recording is missing its ${list}; add what it lacks.`));
  return false;
}

/** The map's value, which is made if it is not there yet. */
export function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, fresh: Value): Value {
  if (!map.has(key)) map.set(key, fresh);
  return map.get(key) as Value;
}
