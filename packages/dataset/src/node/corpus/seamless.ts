// Seamless Interaction. Partners nearly always lie in different archives: index all, then pair.
import { stat } from 'node:fs/promises';
import { dirname, extname, join } from 'node:path';
import pMap from 'p-map';
import { reasonOf } from '../errors.js';
import { stemOf } from '../folders.js';
import { emptyListing, entryOf, hasTracks, type Lister, type Listing } from './listing.js';
import { createPair } from './pair.js';
import { error, warning } from './problems.js';
import { parseSeamlessId, type SeamlessId } from './seamless-id.js';
import { type Place, placeOf } from './seamless-place.js';
import { type SeamlessFiles, SeamlessRecording } from './seamless-recording.js';
import { SeamlessTables, TABLES } from './seamless-tables.js';
import type { Selection } from './selection.js';
import { StoredFile } from './stored-file.js';
import { listTar } from './tar.js';
import type { PairMetadata, Problem } from './types.js';
import { PARALLEL_READS, type Tree, within } from './walk.js';

const ROLES: Partial<Record<string, keyof SeamlessFiles>> = {
  '.npz': 'motion',
  '.wav': 'audio',
  '.json': 'notes',
  '.mp4': 'video',
};
const TRACK_NAMES = { motion: '.npz', audio: '.wav' };

interface Found {
  name: SeamlessId;
  place: Place;
  files: Partial<SeamlessFiles>;
}

const roleOf = ({ name }: StoredFile): keyof SeamlessFiles | undefined =>
  ROLES[extname(name).toLowerCase()];

export const isTar = ({ name }: StoredFile): boolean => /\.tar$/i.test(name);

export const isSeamlessFile = (file: StoredFile): boolean =>
  isTar(file) ? !!placeOf(file).archive : !!roleOf(file) && !!parseSeamlessId(stemOf(file.name));

export const listSeamless: Lister = async (tree, selection) => {
  const listing = emptyListing();
  const sources = tree.files.filter((file) => isTar(file) || isSeamlessFile(file));
  const tables = await readTables(tree, placeOf(sources[0]).top, listing.problems);
  const wanted = sources.filter((file) => selection.mayKeep(placeOf(file)));
  const unlisted = compareArchives(tree.root, wanted, tables, listing.problems);

  const pairs = new Map<string, Map<string, Found>>();
  for (const file of await unpack(tree.root, wanted, listing.problems)) {
    const [name, role] = [parseSeamlessId(stemOf(file.name)), roleOf(file)];
    if (!name || !role) continue;
    const place = placeOf(file);
    if (unlisted.has(place.archive) && !tables.files.has(name.id)) continue;
    const members = entryOf(pairs, name.pair, new Map<string, Found>());
    const found = entryOf(members, name.id, { name, place, files: {} });
    // A loose copy must not hide that the recording is in the test split.
    if (!found.place.split) found.place = place;
    // Of a file that is both in its archive and extracted, the larger is the whole one.
    if (file.size > (found.files[role]?.size ?? -1)) found.files[role] = file;
  }
  for (const members of pairs.values()) pairUp([...members.values()], tables, selection, listing);
  return listing;
};

/** The files, with each archive's members in its place. */
async function unpack(
  root: string,
  files: StoredFile[],
  problems: Problem[],
): Promise<StoredFile[]> {
  const open = async (file: StoredFile): Promise<StoredFile[]> => {
    if (!isTar(file)) return [file];
    const { members, damage } = await listTar(file);
    if (damage) problems.push(error(within(root, file.path), damage));
    return members;
  };
  return (await pMap(files, open, { concurrency: PARALLEL_READS })).flat();
}

function pairUp(
  members: Found[],
  tables: SeamlessTables,
  selection: Selection,
  { pairs, unpaired, problems }: Listing,
): void {
  members.sort((x, y) => (x.name.id < y.name.id ? -1 : 1));
  const details = members.map(({ name, place }) => {
    const about = tables.about(name);
    return { ...about, label: place.label ?? about.label, split: place.split ?? about.split };
  });
  if (!details.some((about) => selection.keeps(about))) return;

  const recordings = members.flatMap(({ name, files }) => {
    if (!hasTracks(name.id, files, TRACK_NAMES, problems)) return [];
    const recording = new SeamlessRecording(name.id, files);
    recording.participant = `${name.vendor}_${name.participant}`;
    recording.personality = tables.personality(name);
    return recording;
  });
  const obstacle = obstacleToPairing(members, details, tables);
  if (obstacle) {
    unpaired.push(...recordings);
    problems.push(...recordings.map(({ id }) => error(id, obstacle)));
  } else if (recordings.length === 2) {
    const [a, b] = recordings;
    a.pairWith(b);
    pairs.push(createPair(members[0].name.pair, a, b, details[0]));
  }
}

function obstacleToPairing(
  members: Found[],
  [a, b]: PairMetadata[],
  tables: SeamlessTables,
): string | undefined {
  if (members.length > 2)
    return `The recording is unpaired: ${members.length} people share its interaction; keep two.`;
  if (members.length === 2) {
    if (!a.split || !b.split || a.split === b.split) return undefined;
    return `The recording is unpaired: one of the two is in ${a.split} and one in ${b.split}.`;
  }
  const partner = tables.partnerOf(members[0].name);
  return partner
    ? `The recording is unpaired: its partner, ${partner.id}, is not here; download ${partner.archive}.tar.`
    : 'The recording is unpaired: its partner is not here.';
}

/** From anywhere in the tree, or else from the data set's top folder, which may be above it. */
async function readTables(
  { root, files }: Tree,
  top = root,
  problems: Problem[],
): Promise<SeamlessTables> {
  const tables = new SeamlessTables();
  for (const table of TABLES) {
    const name = `${table}.csv`;
    let file = files.find((candidate) => candidate.name.toLowerCase() === name);
    for (const path of [join(top, name), join(top, 'assets', name)]) {
      file ??= await stat(path).then(
        ({ size }) => new StoredFile(path, size),
        () => undefined,
      );
    }
    try {
      if (file) tables.add(table, await file.text());
    } catch (cause) {
      problems.push(error(name, reasonOf(cause)));
    }
  }
  return tables;
}

/**
 * Holds the archives on disk against `filelist.csv`, and returns those that it does not list. Few
 * people have all 27 TB, so an archive is missed only where its batch has been begun.
 */
function compareArchives(
  root: string,
  files: StoredFile[],
  tables: SeamlessTables,
  problems: Problem[],
): Set<string | undefined> {
  const unlisted = new Set<string | undefined>();
  if (tables.files.size === 0) return unlisted;
  const listed = new Set([...tables.files.values()].map(({ archive }) => archive));
  const here = new Set(files.flatMap((file) => placeOf(file).archive ?? []));
  const batches = new Set([...here].map((archive) => dirname(archive)));
  const isOneArchive = !!placeOf({ path: root }).archive;

  for (const archive of isOneArchive ? [] : listed) {
    if (here.has(archive) || !batches.has(dirname(archive))) continue;
    problems.push(
      warning(`${archive}.tar`, 'The archive is in filelist.csv but missing here; download it.'),
    );
  }
  for (const archive of here) {
    if (listed.has(archive)) continue;
    unlisted.add(archive);
    problems.push(
      error(
        `${archive}.tar`,
        'The archive is unlisted: recordings that filelist.csv does not name are left out. Update or remove that list to use them.',
      ),
    );
  }
  return unlisted;
}
