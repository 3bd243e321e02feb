// dyad's own layout: a folder for each pair, with a.npz, a.wav, b.npz and b.wav.
import { basename, dirname, resolve } from 'node:path';
import { type AudioClip, type AudioSource, openAudio, readAudio } from '@dyad/audio/node';
import type { Motion } from '@dyad/smplx';
import { readAnnotations } from '../annotations.js';
import { reasonOf } from '../errors.js';
import { MEMBERS } from '../folders.js';
import { readMotionFile } from '../motion-files.js';
import { findTranscript } from '../words.js';
import { emptyListing, entryOf, type Lister } from './listing.js';
import { createPair } from './pair.js';
import { error, RecordingError } from './problems.js';
import { StoredRecording } from './recording.js';
import type { StoredFile } from './stored-file.js';
import type { Annotation, ReadOptions, Utterance } from './types.js';
import type { Tree } from './walk.js';

const NAMES = Object.values(MEMBERS);

class FolderRecording extends StoredRecording {
  protected readMotion({ path }: StoredFile, options: ReadOptions): Promise<Motion> {
    return readMotionFile(path, options).catch(({ cause }: Error) => Promise.reject(cause));
  }

  // By their paths, so that FFmpeg can take the rarer kinds of WAV.
  protected override decode({ path }: StoredFile): Promise<AudioClip> {
    return readAudio(path);
  }

  protected override stream({ path }: StoredFile): Promise<AudioSource> {
    return openAudio(path);
  }

  override transcript(): Promise<Utterance[] | undefined> {
    return this.fromFolder(findTranscript);
  }

  override async annotations(): Promise<Record<string, Annotation[]>> {
    const { gestures } = await this.fromFolder((folder, who) => readAnnotations(folder, who, []));
    if (!gestures) return {};
    return { gesture: gestures.map(({ name, start, end }) => ({ start, end, text: name })) };
  }

  private fromFolder<T>(read: (folder: string, who: 'a' | 'b') => Promise<T>): Promise<T> {
    return read(dirname(this.files.audio.path), this.id.endsWith('a') ? 'a' : 'b').catch(
      (cause: Error) => Promise.reject(new RecordingError(this.id, cause.message, { cause })),
    );
  }
}

/** The folders that have any of a conversation's files: the root if it has all, else those in it. */
export function conversationFolders({ root, files }: Tree): Map<string, StoredFile[]> {
  const folders = new Map<string, StoredFile[]>();
  for (const file of files) {
    if (NAMES.flat().includes(file.name.toLowerCase()))
      entryOf(folders, dirname(file.path), []).push(file);
  }
  const own = [...folders.keys()].find((folder) => resolve(folder) === resolve(root));
  if (own === undefined || folders.size === 1) return folders;
  const inRoot = folders.get(own) ?? [];
  if (isConversation(inRoot)) return new Map([[own, inRoot]]);
  folders.delete(own);
  return folders;
}

export const isConversation = (files: StoredFile[]): boolean =>
  NAMES.every((names) => files.some(({ name }) => names.includes(name.toLowerCase())));

export const listFolders: Lister = async (tree, selection) => {
  const listing = emptyListing();
  if (!selection.keeps({})) return listing;
  for (const [folder, files] of conversationFolders(tree)) {
    const name = basename(resolve(folder));
    try {
      const [motionA, motionB, audioA, audioB] = NAMES.map((names) => member(files, names));
      const a = new FolderRecording(`${name}/a`, { motion: motionA, audio: audioA });
      const b = new FolderRecording(`${name}/b`, { motion: motionB, audio: audioB });
      listing.pairs.push(createPair(name, a, b, { folder }));
    } catch (cause) {
      listing.problems.push(error(name, reasonOf(cause)));
    }
  }
  return listing;
};

function member(files: StoredFile[], names: string[]): StoredFile {
  const [first, second] =
    names
      .map((wanted) => files.filter(({ name }) => name.toLowerCase() === wanted))
      .find((found) => found.length > 0) ?? [];
  if (second) throw new Error(`There are both ${first.name} and ${second.name}; keep one.`);
  if (first) return first;
  throw new Error(`There is no ${names[0]}; add it, or remove the folder.`);
}
