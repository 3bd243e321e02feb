import { type Motion, POSE_SIZE } from './motion.js';
import { slerpQuats } from './rotations.js';

export type Frames = Pick<Motion, 'rotations' | 'pelvis'>;

/** Writes one frame to `out`. A frame between two others is interpolated. */
export function frameAt<Out extends Record<keyof Frames, Float32Array | Float64Array>>(
  out: Out,
  { rotations, pelvis }: Frames,
  frame: number,
): Out {
  const last = pelvis.length / 3 - 1;
  if (!(frame >= 0 && frame <= last))
    throw new Error(`There is no frame ${frame}; give one from 0 to ${last}.`);
  const [before, after, share] = [Math.floor(frame), Math.ceil(frame), frame % 1];
  const [from, to] = [before * POSE_SIZE, after * POSE_SIZE];
  if (share === 0) out.rotations.set(rotations.subarray(from, from + POSE_SIZE));
  for (let at = 0; share > 0 && at < POSE_SIZE; at += 4)
    slerpQuats(out.rotations, at, rotations, from + at, rotations, to + at, share);
  for (let c = 0; c < 3; c++)
    out.pelvis[c] = (1 - share) * pelvis[3 * before + c] + share * pelvis[3 * after + c];
  return out;
}
