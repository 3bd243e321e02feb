// BEAT2: one speaker a clip, with a folder for each kind of file, within one for each language.
import { basename, dirname, extname, resolve } from 'node:path';
import { type Motion, readNpz } from '@dyad/smplx';
import { reasonOf } from '../errors.js';
import { keyOf, stemOf } from '../folders.js';
import { fittingRate, NTSC } from './frame-rate.js';
import { emptyListing, entryOf, hasTracks, type Lister } from './listing.js';
import { createPair } from './pair.js';
import { error } from './problems.js';
import { StoredRecording, type Tracks } from './recording.js';
import { plainValue } from './selection.js';
import type { StoredFile } from './stored-file.js';
import { parseTable } from './table.js';
import { parseGestureKinds, parseTextGrid } from './timed-text.js';
import type { Annotation, Problem, ReadOptions, Utterance } from './types.js';
import { type Tree, within } from './walk.js';

interface Files extends Tracks {
  words?: StoredFile;
  gestures?: StoredFile;
}

const ROLES: Partial<Record<string, keyof Files>> = {
  'smplxflame_30/.npz': 'motion',
  'wave16k/.wav': 'audio',
  'textgrid/.textgrid': 'words',
  'sem/.txt': 'gestures',
};
const TRACK_NAMES = { motion: 'in smplxflame_30', audio: 'in wave16k' };

const roleOf = ({ path }: StoredFile): keyof Files | undefined =>
  ROLES[`${basename(dirname(resolve(path)))}/${extname(path)}`.toLowerCase()];

export const isBeat2File = (file: StoredFile): boolean => roleOf(file) === 'motion';

class Beat2Recording extends StoredRecording<Files> {
  protected async readMotion(file: StoredFile, options: ReadOptions): Promise<Motion> {
    const motion = readNpz(await file.bytes(), { ...options, hands: options.hands ?? 'relaxed' });
    // Every file says 30, and some were recorded at 29.97.
    if (motion.fps !== 30) return motion;
    return { ...motion, fps: fittingRate(motion.frames, await this.seconds(), [30, NTSC]) ?? 30 };
  }

  override transcript(): Promise<Utterance[] | undefined> {
    return this.optional(this.files.words, parseTextGrid);
  }

  override async annotations(): Promise<Record<string, Annotation[]>> {
    const sem = await this.optional(this.files.gestures, parseGestureKinds);
    return sem ? { sem } : {};
  }
}

export const listBeat2: Lister = async (tree, selection) => {
  const listing = emptyListing();
  const languages = new Map<string, Map<string, Partial<Files> & { name: string }>>();
  for (const file of tree.files) {
    const [role, name] = [roleOf(file), stemOf(file.name)];
    if (!role) continue;
    const clips = entryOf(languages, dirname(dirname(resolve(file.path))), new Map());
    entryOf(clips, keyOf(name), { name })[role] = file;
  }
  for (const [folder, clips] of languages) {
    const splits = await readSplits(tree, folder, listing.problems);
    for (const [key, { name: clip, ...files }] of clips) {
      // Languages may share a clip's name.
      const name = languages.size > 1 ? `${basename(folder)}_${clip}` : clip;
      const split = splits.get(key);
      if (!selection.keeps({ split })) continue;
      if (!hasTracks(name, files, TRACK_NAMES, listing.problems)) continue;
      const speaker = new Beat2Recording(name, files);
      speaker.participant = key.split('_', 2).join('_');
      listing.pairs.push(createPair(name, undefined, speaker, { split }));
    }
  }
  return listing;
};

async function readSplits(
  { root, files }: Tree,
  folder: string,
  problems: Problem[],
): Promise<Map<string, string>> {
  const table = files.find(
    ({ path, name }) => keyOf(name) === 'train_test_split.csv' && dirname(resolve(path)) === folder,
  );
  if (!table) return new Map();
  try {
    const rows = parseTable(await table.text(), ['id', 'type']);
    return new Map(rows.map(({ id, type }) => [keyOf(id), plainValue(type)]));
  } catch (cause) {
    problems.push(error(within(root, table.path), reasonOf(cause)));
    return new Map();
  }
}
