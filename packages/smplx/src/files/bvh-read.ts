import type { Motion } from '../motion.js';
import { placeClipJoints } from '../retarget/names.js';
import { retarget, type RetargetOptions } from '../retarget/retarget.js';
import { bvhClip } from './bvh-clip.js';
import { parseBvh } from './bvh-parse.js';
import { standUpright, type UprightOptions } from './bvh-rest.js';
import { isOurSkeleton } from './bvh-write.js';

export type BvhOptions = RetargetOptions & UprightOptions;

/** Reads one person's BVH file, in any unit and axes, retargeted to our skeleton. */
export function readBvh(file: Uint8Array | string, options: BvhOptions = {}): Motion {
  const bvh = parseBvh(file);
  if (bvh.frames !== bvh.statedFrames) {
    options.onNote?.(
      `A BVH file states ${bvh.statedFrames} frames and holds ${bvh.frames}; those that it holds are read.`,
    );
  }
  const clip = bvhClip(bvh);
  if (isOurSkeleton(clip.nodes)) return retarget(clip);
  return retarget(standUpright(clip, placeClipJoints(clip, options), options), options);
}
