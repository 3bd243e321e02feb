import { buildScene } from '@dyad/avatar';
import { writeBvh, writeNpz, type Motion } from '@dyad/smplx';
import { writeVrma } from '@dyad/smplx/gltf';
import { strToU8, zipSync, type Zippable } from 'fflate';
import { bytesOf } from '../files.js';
import { PEOPLE, type Both, type Who } from '../people.js';
import type { Performance } from '../take.js';

const WRITERS = {
  bvh: (motion: Motion) => strToU8(writeBvh(motion)),
  vrma: writeVrma,
  npz: writeNpz,
};
export type Format = 'glb' | keyof typeof WRITERS;

export interface Exportable extends Pick<Performance, 'motion' | 'faces'> {
  voices: Both<Blob>;
  avatars: Both<Blob>;
}

/** The scene as one .glb, or else a zipped conversation folder: each person's motion and voice. */
export async function exportTake(
  format: Format,
  { motion, faces, voices, avatars }: Exportable,
): Promise<Blob> {
  if (format === 'glb') {
    const performer = async (who: Who) => ({
      avatar: await bytesOf(avatars[who]),
      motion: motion[who],
      face: faces[who],
    });
    const { glb } = await buildScene(await performer('a'), await performer('b'));
    return new Blob([glb as BlobPart], { type: 'model/gltf-binary' });
  }
  const files: Zippable = {};
  for (const who of PEOPLE) {
    files[`${who}.${format}`] = await WRITERS[format](motion[who]);
    files[`${who}.wav`] = [await bytesOf(voices[who]), { level: 0 }];
  }
  return new Blob([zipSync(files, { level: 1 }) as BlobPart], { type: 'application/zip' });
}
