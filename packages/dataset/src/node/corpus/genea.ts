// The GENEA Challenge 2023: BVH, WAV and TSV files of a main agent and an interlocutor.
import { createHash } from 'node:crypto';
import { type Motion, readBvh, toOwnFrame } from '@dyad/smplx';
import { reasonOf } from '../errors.js';
import { emptyListing, entryOf, hasTracks, type Lister } from './listing.js';
import { createPair } from './pair.js';
import { error, warning } from './problems.js';
import { StoredRecording, type Tracks } from './recording.js';
import { plainValue } from './selection.js';
import type { StoredFile } from './stored-file.js';
import { numberKey, parseTable, type Row } from './table.js';
import { parseWordList } from './timed-text.js';
import type { Problem, ReadOptions, Utterance } from './types.js';
import { type Tree, within } from './walk.js';

interface Files extends Tracks {
  words?: StoredFile;
}

const NAME = /^((?:trn|val|tst)_2023_v\d+_\d+)_(main-agent|interloctr)\.(bvh|wav|tsv)$/;
const ROLES: Record<string, keyof Files> = { bvh: 'motion', wav: 'audio', tsv: 'words' };
const TRACK_NAMES = { motion: '.bvh', audio: '.wav' };
/** A, then B. */
const SPEAKERS = ['interloctr', 'main-agent'];
const COLUMNS = [
  'prefix',
  'main_agent_id',
  'main_agent_has_fingers',
  'interloctr_id',
  'interloctr_has_fingers',
];
const SAMPLED_BYTES = 2 ** 18;

export const isGeneaFile = ({ name }: StoredFile): boolean => NAME.test(name.toLowerCase());

class GeneaRecording extends StoredRecording<Files> {
  protected async readMotion(file: StoredFile, options: ReadOptions): Promise<Motion> {
    // The interlocutor is stored in the main agent's frame, facing them.
    return toOwnFrame(readBvh(await file.bytes(), options));
  }

  override transcript(): Promise<Utterance[] | undefined> {
    return this.optional(this.files.words, parseWordList);
  }
}

export const listGenea: Lister = async (tree, selection) => {
  const { pairs, unpaired, problems } = emptyListing();
  const takes = new Map<string, Map<string, Partial<Files>>>();
  for (const file of tree.files) {
    const [, take, speaker, extension] = NAME.exec(file.name.toLowerCase()) ?? [];
    if (take) entryOf(entryOf(takes, take, new Map()), speaker, {})[ROLES[extension]] = file;
  }
  const metadata = await readMetadata(tree, problems);
  const takesBySound = new Map<string, string>();

  for (const [name, speakers] of [...takes].sort(([x], [y]) => (x < y ? -1 : 1))) {
    const split = plainValue(name.slice(0, 3));
    if (!selection.keeps({ split })) continue;
    const recordings = SPEAKERS.flatMap((speaker) => {
      const [id, files] = [`${name}_${speaker}`, speakers.get(speaker)];
      if (!files || !hasTracks(id, files, TRACK_NAMES, problems)) return [];
      const recording = new GeneaRecording(id, files);
      const actor = metadata.get(name)?.[`${speaker.replace('-', '_')}_id`];
      if (actor) recording.participant = numberKey(actor);
      return recording;
    });
    if (speakers.size === 1) {
      unpaired.push(...recordings);
      for (const { id } of recordings)
        problems.push(error(id, 'The recording is unpaired: its partner is not here.'));
    }
    if (recordings.length < 2) continue;

    // The training set has each conversation twice, with the roles swapped. dyad trains on both
    // roles anyway, and a twin that was held out would be no test.
    const [a, b] = await Promise.all(recordings.map(({ files }) => fingerprint(files.audio)));
    const twin = a !== b && takesBySound.get(`${split} ${b} ${a}`);
    takesBySound.set(`${split} ${a} ${b}`, name);
    if (twin)
      problems.push(warning(name, `It is ${twin} with the roles swapped, and counts once.`));
    else pairs.push(createPair(name, recordings[0], recordings[1], { split }));
  }
  return { pairs, unpaired, problems };
};

/** Tells sounds apart by their size and a stretch from the middle. */
async function fingerprint(file: StoredFile): Promise<string> {
  // A file that cannot be read is for its pair to report.
  const middle = await file.read(Math.floor(file.size / 2), SAMPLED_BYTES).catch(() => file.path);
  return createHash('sha256').update(`${file.size}`).update(middle).digest('hex');
}

async function readMetadata({ root, files }: Tree, problems: Problem[]): Promise<Map<string, Row>> {
  const rows = new Map<string, Row>();
  for (const file of files.filter(({ name }) => name.toLowerCase() === 'metadata.csv')) {
    try {
      const table = parseTable(await file.text(), COLUMNS, ([first]) => /_2023_/.test(first));
      for (const row of table) rows.set(row.prefix.toLowerCase(), row);
    } catch (cause) {
      problems.push(error(within(root, file.path), reasonOf(cause)));
    }
  }
  return rows;
}
