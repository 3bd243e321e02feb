// Finds what there is to score in a folder. Unlike training, that needs only the agent's motion.
import { basename, extname, join, resolve } from 'node:path';
import {
  findMember,
  isMotionFile,
  keyOf,
  list,
  memberFolders,
  MEMBERS,
  MOTION_KINDS,
  preferredMotions,
  stemOf,
} from './folders.js';

/** The paths of one clip's files. */
export interface ClipFiles {
  name: string;
  /** B's motion. */
  agent: string;
  /** A's motion. */
  partner?: string;
  /** B's voice. */
  audio?: string;
}

export interface Matches {
  /** Those that every folder has, by the reference's names. `generated` is in the folders' order. */
  clips: { name: string; reference: ClipFiles; generated: ClipFiles[] }[];
  /** The others, each with the folders that lack it. */
  unmatched: { name: string; missingFrom: string[] }[];
}

interface Listing {
  /** By `keyOf` their names. */
  clips: Map<string, ClipFiles>;
  isOneConversation: boolean;
}

const isKind = (file: string, extension: string): boolean =>
  keyOf(extname(file)) === keyOf(extension);

/**
 * Pairs clips by name, in any letter case. Each folder is a corpus, one conversation, or a flat
 * folder of one person's motion files, with `.wav` files of the same names if there is audio.
 */
export async function matchClips(
  reference: string,
  generated: readonly string[],
): Promise<Matches> {
  const folders = [reference, ...generated];
  const listings: Listing[] = [];
  for (const folder of folders) listings.push(await listClips(folder));
  const [real, ...made] = listings;
  for (const listing of made) {
    // Two conversation folders that are named outright belong together, whatever their names.
    if (!real.isOneConversation || !listing.isOneConversation) continue;
    listing.clips = new Map([[[...real.clips.keys()][0], [...listing.clips.values()][0]]]);
  }

  const matches: Matches = { clips: [], unmatched: [] };
  for (const key of new Set(listings.flatMap(({ clips }) => [...clips.keys()]))) {
    const [first, ...others] = listings.flatMap(({ clips }) => clips.get(key) ?? []);
    const missingFrom = folders.filter((_, i) => !listings[i].clips.has(key));
    if (missingFrom.length > 0) matches.unmatched.push({ name: first.name, missingFrom });
    else matches.clips.push({ name: first.name, reference: first, generated: others });
  }
  if (matches.clips.length > 0) return matches;
  const samples = listings.map(
    ({ clips }, i) => `${folders[i]} has ${[...clips.values()][0].name}`,
  );
  throw new Error(
    `No clip is in every folder (${samples.join(', ')}); give matching clips the same name.`,
  );
}

async function listClips(folder: string): Promise<Listing> {
  const entries = (await list(folder)).filter((entry) => !entry.startsWith('.')).sort();
  const inside = await memberFolders(folder, entries, [MEMBERS.motionA, MEMBERS.motionB]);
  // A .glb among other formats is a scene or an avatar, more likely than a clip.
  const plain = entries.filter((file) => isMotionFile(file) && !isKind(file, '.glb'));
  const motions = preferredMotions(plain.length > 0 ? plain : entries);
  const has = (names: string[]): boolean => findMember(folder, entries, names) !== undefined;
  // Exports may lie beside a conversation's motions, but in other formats.
  const agent = findMember(folder, entries, MEMBERS.motionB);
  const alike = plain.filter((file) => isKind(file, '.npz') || isKind(file, extname(agent ?? '')));
  const isOneConversation =
    Object.values(MEMBERS).every(has) ||
    (inside.length === 0 && !!agent && alike.every((file) => /^[ab]$/i.test(stemOf(file))));

  const found: ClipFiles[] = [];
  for (const path of isOneConversation ? [folder] : inside)
    found.push(await conversationFiles(path));
  if (found.length === 0) {
    const paths = new Map(entries.map((entry) => [keyOf(entry), join(folder, entry)]));
    for (const file of motions) {
      const name = stemOf(file);
      found.push({ name, agent: join(folder, file), audio: paths.get(keyOf(`${name}.wav`)) });
    }
  }
  if (found.length === 0) {
    throw new Error(
      `${folder}: There is no motion here; give a folder of conversation folders, or of ${MOTION_KINDS} files.`,
    );
  }

  const clips = new Map<string, ClipFiles>();
  for (const clip of found) {
    const twin = clips.get(keyOf(clip.name));
    if (twin)
      throw new Error(`${twin.agent} and ${clip.agent} have names that count as one; rename one.`);
    clips.set(keyOf(clip.name), clip);
  }
  return { clips, isOneConversation };
}

async function conversationFiles(folder: string): Promise<ClipFiles> {
  const entries = await list(folder);
  const [agent, partner, audio] = [MEMBERS.motionB, MEMBERS.motionA, MEMBERS.audioB].map((names) =>
    findMember(folder, entries, names),
  );
  if (!agent)
    throw new Error(
      `${folder}: There is no b.npz; add the agent's motion as ${MOTION_KINDS}, or remove the folder.`,
    );
  return { name: basename(resolve(folder)), agent, partner, audio };
}
