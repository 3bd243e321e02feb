import { readFile } from 'node:fs/promises';
import { dirname, extname, parse } from 'node:path';
import { openAudio } from '@dyad/audio/node';
import {
  type BvhOptions,
  type Motion,
  npzLayout,
  type NpzOptions,
  readBvh,
  readNpz,
} from '@dyad/smplx';
import { type GlbOptions, readGlbMotion } from '@dyad/smplx/gltf';
import { naming } from './errors.js';
import { findMember, isMotionFile, list, MOTION_KINDS } from './folders.js';

/** Each format takes what concerns it. */
export type MotionFileOptions = NpzOptions & BvhOptions & GlbOptions;

/** Reads a `.npz`, `.bvh`, `.glb` or `.vrma` motion. Errors begin with the path. */
export function readMotionFile(path: string, options: MotionFileOptions = {}): Promise<Motion> {
  return naming(path, async () => {
    if (!isMotionFile(path))
      throw new Error(`This is not a motion file that dyad reads; give a ${MOTION_KINDS}.`);
    const [extension, bytes] = [extname(path).toLowerCase(), await readFile(path)];
    if (extension === '.bvh') return readBvh(bytes, options);
    if (extension !== '.npz') return readGlbMotion(bytes, options);
    const seconds = npzLayout(bytes) === 'seamless' ? await secondsOfVoice(path) : undefined;
    return readNpz(bytes, { seconds, ...options });
  });
}

/** How long the `.wav` of the same name lasts. A damaged one is for its own reader to report. */
async function secondsOfVoice(motion: string): Promise<number | undefined> {
  const [folder, name] = [dirname(motion), `${parse(motion).name.toLowerCase()}.wav`];
  const path = findMember(folder, await list(folder), [name]);
  return path ? (await openAudio(path).catch(() => undefined))?.duration : undefined;
}
