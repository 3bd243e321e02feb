import { vec3 } from 'gl-matrix';
import { JOINT_COUNT, JOINT_NAMES, PARENTS } from '../joints.js';
import { checkMotion, createMotion, type Motion, POSE_SIZE } from '../motion.js';
import { placeJoints } from '../retarget/names.js';
import { retarget, type RetargetOptions } from '../retarget/retarget.js';
import { restPose, type RigClip } from '../retarget/rig.js';
import { alignQuatSigns } from '../rotations.js';
import { bvhClip } from './bvh-clip.js';
import { parseBvh } from './bvh-parse.js';
import { standUpright } from './bvh-rest.js';
import { offsetOf, UNITS_PER_METRE } from './bvh-write.js';
import type { NoteOptions } from './notes.js';

export type BvhOptions = RetargetOptions & NoteOptions;

/** Reads one person's BVH file, in any unit and axes, retargeted to our skeleton. */
export function readBvh(file: Uint8Array | string, options: BvhOptions = {}): Motion {
  const bvh = parseBvh(file);
  if (bvh.frames !== bvh.statedFrames) {
    options.onNote?.(
      `A BVH file states ${bvh.statedFrames} frames and holds ${bvh.frames}; those that it holds are read.`,
    );
  }
  const clip = bvhClip(bvh);
  const own = ownJoints(clip);
  if (own) return copyMotion(clip, own);
  return retarget(standUpright(clip, placeJoints(clip.nodes, options.map), options), options);
}

/** The node of each joint, if the skeleton is the one that `writeBvh` writes. */
function ownJoints({ nodes }: RigClip): number[] | undefined {
  const sources = JOINT_NAMES.map((name) => nodes.findIndex((node) => node.name === name));
  const isOurs = sources.every(
    (node, joint) =>
      node >= 0 &&
      nodes[node].parent === (sources[PARENTS[joint]] ?? -1) &&
      vec3.distance(nodes[node].translation, offsetOf(joint)) < 0.01,
  );
  return isOurs ? sources : undefined;
}

function copyMotion(clip: RigClip, sources: number[]): Motion {
  const motion = createMotion(clip.frames, clip.fps);
  const pose = restPose(clip.nodes);
  for (let frame = 0; frame < clip.frames; frame++) {
    clip.sample(frame, pose);
    sources.forEach((node, joint) => {
      for (let c = 0; c < 4; c++)
        motion.rotations[frame * POSE_SIZE + joint * 4 + c] = pose.rotations[node * 4 + c];
    });
    for (let c = 0; c < 3; c++)
      motion.pelvis[frame * 3 + c] = pose.translations[sources[0] * 3 + c] / UNITS_PER_METRE;
  }
  alignQuatSigns(motion.rotations, JOINT_COUNT);
  checkMotion(motion);
  return motion;
}
