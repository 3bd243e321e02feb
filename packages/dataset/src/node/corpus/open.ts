import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { naming } from '../errors.js';
import { isBeat2File, listBeat2 } from './beat2.js';
import { conversationFolders, isConversation, listFolders } from './conversation-folders.js';
import { isGeneaFile, listGenea } from './genea.js';
import type { Lister } from './listing.js';
import { isSeamlessFile, isTar, listSeamless } from './seamless.js';
import { SPLIT_FOLDERS } from './seamless-place.js';
import { Selection } from './selection.js';
import type { StoredFile } from './stored-file.js';
import type { Corpus, CorpusFilters, CorpusLayout, Problem } from './types.js';
import { type Tree, walk, within } from './walk.js';

const LISTERS: Record<CorpusLayout, Lister> = {
  seamless: listSeamless,
  beat2: listBeat2,
  genea: listGenea,
  folders: listFolders,
};
const SIGNS: [CorpusLayout, (file: StoredFile) => boolean][] = [
  ['seamless', isSeamlessFile],
  ['beat2', isBeat2File],
  ['genea', isGeneaFile],
];

/**
 * Lists Seamless Interaction (tar shards, extracted or both), BEAT2, GENEA 2023 or conversation
 * folders, from any folder of theirs down. It reads names and tables, and no recording.
 */
export async function openCorpus(path: string, filters: CorpusFilters = {}): Promise<Corpus> {
  const { layout, tree } = await survey(path);
  const selection = new Selection(filters);
  const { pairs, unpaired, problems } = await LISTERS[layout](tree, selection);
  // A table that could not be read is the likelier reason why filters pass nothing.
  const table = problems.find(({ id }) => /\.csv$/i.test(id));
  if (selection.isUnmet && table) throw new Error(`${path}: ${table.id}: ${table.reason}`);
  await naming(path, () => selection.expectSome());
  if (pairs.length + unpaired.length + problems.length === 0) throw nothingIn(tree);
  return {
    layout,
    pairs: pairs.sort((x, y) => compare(x.name, y.name)),
    unpaired: unpaired.sort((x, y) => compare(x.id, y.id)),
    problems: sortProblems([...tree.problems, ...problems]),
  };
}

const compare = (x: string, y: string): number => Number(x > y) - Number(x < y);

export const sortProblems = (problems: Problem[]): Problem[] =>
  problems.sort((x, y) => compare(x.id, y.id));

async function survey(path: string): Promise<{ layout: CorpusLayout; tree: Tree }> {
  const top = await walk(path, 1);
  // Whatever else lies in a conversation's folder is none of its business.
  top.problems = top.problems.filter(({ id }) => id === path || !id.includes('/'));
  const folders = [...conversationFolders(top).values()];
  const conversation = folders.find(isConversation);
  if (conversation) {
    const split = SPLIT_FOLDERS.find((folder) => existsSync(join(path, folder)));
    if (split) throw severalIn(path, [split, within(path, conversation[0].path)]);
    return { layout: 'folders', tree: top };
  }

  const tree = await walk(path);
  const found = SIGNS.flatMap(([layout, isSign]) => {
    const file = tree.files.find(isSign);
    return file ? { layout, example: within(path, file.path) } : [];
  });
  if (found.length > 1)
    throw severalIn(
      path,
      found.map(({ example }) => example),
    );
  if (found.length === 1) return { layout: found[0].layout, tree };
  if (folders.length > 0) return { layout: 'folders', tree: top };
  if (tree.files.some(isTar)) return { layout: 'seamless', tree };
  throw nothingIn(tree);
}

const severalIn = (path: string, examples: string[]): Error =>
  new Error(
    `${path}: There are several data sets here (${examples.join(', ')}); name the folder of one.`,
  );

const nothingIn = ({ root, problems }: Tree): Error =>
  new Error(
    `${root}: ${problems.find(({ id }) => id === root)?.reason ?? 'There are no conversations here; give a folder of Seamless Interaction, BEAT2, GENEA 2023, or conversation folders with a.npz, a.wav, b.npz and b.wav.'}`,
  );
