// Where Meta keeps each part of a Seamless recording, and how the parts make up a shard's files.
import { readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { openEncodedAudio } from '@dyad/audio/decode';
import { NpzArchive, packNpz } from '@dyad/smplx';
import { parseJsonLines } from '../corpus/seamless-json.js';
import type { Listed } from '../corpus/seamless-tables.js';
import { StoredFile } from '../corpus/stored-file.js';
import { DownloadError } from './http.js';

const ANNOTATION_KINDS = ['1P-IS', '1P-R', '3P-IS', '3P-R', '3P-V'];

/** Each array's numbers a frame. */
const ARRAYS = {
  'smplh:global_orient': 3,
  'smplh:body_pose': 63,
  'smplh:left_hand_pose': 45,
  'smplh:right_hand_pose': 45,
  'smplh:translation': 3,
  'smplh:is_valid': 1,
  'movement:expression': 128,
  'movement:alignment_head_rotation': 3,
  'movement:alignment_translation': 6,
  'movement:is_valid': 1,
  'movement:gaze_encodings': 2,
  'movement:head_encodings': 3,
  'movement:emotion_arousal': 1,
  'movement:emotion_valence': 1,
  'movement:emotion_scores': 8,
  'movement:FAUValue': 24,
};
/** Those that few people need, most of them large. */
const FURTHER_ARRAYS = {
  'boxes_and_keypoints:box': 4,
  'boxes_and_keypoints:is_valid_box': 1,
  'boxes_and_keypoints:keypoints': 399,
  'movement:frame_latent': 64,
  'movement:hypernet_features': 5120 / 15,
  'movement:EmotionArousalToken': 1,
  'movement:EmotionValenceToken': 1,
  'movement:FAUToken': 1,
};

export const EXTENSIONS = ['json', 'npz', 'wav'] as const;
export type Extension = (typeof EXTENSIONS)[number];

/** The keys of the parts that go into one of a recording's files. */
export function partsOf(extension: Extension, allFeatures = false): string[] {
  if (extension === 'wav') return ['audio'];
  if (extension === 'npz') return Object.keys({ ...ARRAYS, ...(allFeatures && FURTHER_ARRAYS) });
  return ['metadata:vad', 'metadata:transcript'].concat(
    ANNOTATION_KINDS.map((kind) => `annotations:${kind}`),
  );
}

export const isRequired = (key: string): boolean => key === 'audio' || key.startsWith('smplh:');

/** Below the server's address. */
export function pathOf({ id, label, split }: Listed, key: string): string {
  const extension = { audio: 'wav', metadata: 'jsonl', annotations: 'json' }[key.split(':')[0]];
  return `${label}/${split}/${key.replace(':', '/')}/${id}.${extension ?? 'npy'}`;
}

/** About how large a recording's arrays are. Only V00 has faces, and they come as float64. */
export function arrayBytes({ id }: Listed, seconds: number, allFeatures = false): number {
  const widths = Object.entries({ ...ARRAYS, ...(allFeatures && FURTHER_ARRAYS) });
  const faceBytes = id.startsWith('V00') ? 8 : 0;
  const frameBytes = widths.reduce(
    (sum, [key, width]) => sum + width * (key.startsWith('movement') ? faceBytes : 4),
    0,
  );
  return Math.round(seconds * 30 * frameBytes);
}

/** Puts downloaded parts, whose paths are given by key, into one file in `folder`, and names it. */
export async function bundle(
  id: string,
  extension: Extension,
  parts: Record<string, string>,
  folder: string,
): Promise<string> {
  if (extension === 'wav') {
    const { size } = await stat(parts.audio);
    await reading('audio', () => openEncodedAudio(new StoredFile(parts.audio, size)));
    return parts.audio;
  }
  const contents: [string, Buffer][] = [];
  for (const key of Object.keys(parts).sort()) contents.push([key, await readFile(parts[key])]);
  const path = join(folder, `${id}.${extension}`);
  await writeFile(
    path,
    await (extension === 'npz' ? packArrays(contents) : packNotes(id, contents)),
  );
  return path;
}

/** A server or a proxy may send a page of its own in a file's place. */
export class BadPartError extends DownloadError {}

async function reading<T>(key: string, read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch {
    throw new BadPartError(`What the server sent as ${key} cannot be read; check any proxy.`);
  }
}

async function packArrays(contents: [string, Buffer][]): Promise<Uint8Array> {
  const packed = packNpz(Object.fromEntries(contents));
  const archive = new NpzArchive(packed);
  for (const [key] of contents) await reading(key, () => archive.numbers(key));
  return packed;
}

/** Annotations are JSON Lines too, whatever their extension says. */
async function packNotes(id: string, contents: [string, Buffer][]): Promise<string> {
  const notes: Record<string, unknown> = { id };
  for (const [key, bytes] of contents)
    notes[key] = await reading(key, () => parseJsonLines(new TextDecoder().decode(bytes)));
  return JSON.stringify(notes, null, 4);
}
