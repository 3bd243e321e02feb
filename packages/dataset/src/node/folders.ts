import { readdir, stat } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { naming } from './errors.js';

/** Where a motion is there in several formats, the first of these is read. */
const MOTION_EXTENSIONS = ['.npz', '.glb', '.vrma', '.bvh'];
export const MOTION_KINDS = '.npz, .bvh, .glb or .vrma';

/** Whether the name ends as that of a format which `readMotionFile` reads. */
export const isMotionFile = (path: string): boolean =>
  MOTION_EXTENSIONS.includes(extname(path).toLowerCase());

export const keyOf = (name: string): string => name.normalize().toLowerCase();
export const stemOf = (file: string): string => basename(file, extname(file));

/** The motion files among these names, less those that are there in a preferred format too. */
export function preferredMotions(entries: readonly string[]): string[] {
  const all = new Set(entries.map(keyOf));
  return entries.filter(isMotionFile).filter((file) => {
    const names = MOTION_EXTENSIONS.map((extension) => keyOf(stemOf(file) + extension));
    return names.find((name) => all.has(name)) === keyOf(file);
  });
}

/** The names that each member of a conversation folder may have, the preferred one first. */
export const MEMBERS = {
  motionA: MOTION_EXTENSIONS.map((extension) => `a${extension}`),
  motionB: MOTION_EXTENSIONS.map((extension) => `b${extension}`),
  audioA: ['a.wav'],
  audioB: ['b.wav'],
};
const LAYOUT = `a conversation folder holds a.wav, b.wav, and a and b as ${MOTION_KINDS}`;

export const list = (folder: string): Promise<string[]> => naming(folder, () => readdir(folder));
const named = (entries: string[], name: string): string[] =>
  entries.filter((entry) => entry.toLowerCase() === name);
const countMembers = (entries: string[], members = Object.values(MEMBERS)): number =>
  members.filter((names) => names.some((name) => named(entries, name).length > 0)).length;

export function findMember(folder: string, entries: string[], names: string[]): string | undefined {
  const found = names.map((name) => named(entries, name)).find((files) => files.length > 0);
  if (found && found.length > 1)
    throw new Error(`${folder}: There are both ${found.join(' and ')}; keep one.`);
  return found && join(folder, found[0]);
}

/** The paths of A's motion, B's motion, A's audio and B's audio. */
export async function findMembers(folder: string): Promise<string[]> {
  const entries = await list(folder);
  return Object.values(MEMBERS).map((names) => {
    const path = findMember(folder, entries, names);
    if (!path) throw new Error(`${folder}: There is no ${names[0]}; ${LAYOUT}.`);
    return path;
  });
}

/** The paths of those entries that are folders with any of a conversation's files, by name. */
export async function memberFolders(
  corpus: string,
  entries: string[],
  members?: string[][],
): Promise<string[]> {
  const folders: string[] = [];
  for (const entry of entries.filter((name) => !name.startsWith('.')).sort()) {
    const path = join(corpus, entry);
    const stats = await naming(path, () => stat(path));
    if (stats.isDirectory() && countMembers(await list(path), members) > 0) folders.push(path);
  }
  return folders;
}

/**
 * The paths of a corpus's conversation folders, sorted by name. A conversation folder is itself a
 * corpus of one. Hidden folders, and those with none of a conversation's files, are passed over;
 * one with only some of them is an error.
 */
export async function listCorpus(corpus: string): Promise<string[]> {
  const entries = await list(corpus);
  if (countMembers(entries) === Object.keys(MEMBERS).length) return checked([corpus]);
  const folders = await memberFolders(corpus, entries);
  if (folders.length > 0) return checked(folders);
  if (countMembers(entries) > 0) return checked([corpus]);
  throw new Error(
    `${corpus}: There are no conversations here; ${LAYOUT}, and a corpus is a folder of those.`,
  );
}

/** Finds a missing file now, before hours of work on the folders ahead of it. */
async function checked(folders: string[]): Promise<string[]> {
  for (const folder of folders) await findMembers(folder);
  return folders;
}
