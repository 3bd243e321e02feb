import { vec3 } from 'gl-matrix';
import { BONE_ENDS, boneDirection, swing } from '../bones.js';
import { JOINT, JOINT_COUNT, PARENTS } from '../joints.js';
import { createWorldPose, worldPose } from '../kinematics.js';
import { checkMotion, createMotion, type Motion, POSE_SIZE } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import {
  alignQuatSigns,
  multiplyQuats,
  normalizeQuat,
  relativeQuat,
  rotateVector,
} from '../rotations.js';
import { type Binding, bindRig } from './binding.js';
import { relaxCollars } from './collars.js';
import { clearanceOf, floorUnder } from './floor.js';
import type { MapOptions } from './joint-map.js';
import { copyFromOurRig } from './own-rig.js';
import { restPose, type RigClip, type RigPose, toWorld, turnPose } from './rig.js';
import { cosDegrees } from './turns.js';

export type RetargetOptions = MapOptions;

const BONES = BONE_ENDS.map((end, joint) => (end < 0 ? [] : boneDirection(REST_JOINTS, joint)));
/** A bone that is this close to the source's is left alone. */
const ON_TARGET = cosDegrees(0.1);

/**
 * Moves an animation from another skeleton onto ours. It goes through world rotations, so bone
 * roll does not matter and extra joints fold into their neighbours. Joints that the source lacks
 * stay at rest. A clip on our own skeleton is copied as it is.
 */
export function retarget(clip: RigClip, options: RetargetOptions = {}): Motion {
  const motion = copyFromOurRig(clip) ?? follow(clip, bindRig(clip, options));
  checkMotion(motion);
  return motion;
}

function follow(clip: RigClip, binding: Binding): Motion {
  const { nodes } = clip;
  const { sources, scale, turn, aligned, floor } = binding;
  const motion = createMotion(clip.frames, clip.fps);
  const [local, theirs] = [restPose(nodes), restPose(nodes)];
  const ours = createWorldPose();
  const clearance = new Float32Array(clip.frames);
  for (let frame = 0; frame < clip.frames; frame++) {
    clip.sample(frame, local);
    toWorld(nodes, local, theirs);
    if (turn) turnPose(theirs, turn);
    turnJoints(motion.rotations, frame * POSE_SIZE, theirs, binding);

    // Following the point between the ankles, not the hips, keeps planted feet still.
    const { positions } = worldPose(motion, frame, ours);
    for (let c = 0; c < 3; c++) {
      const gap = (ankle: number): number =>
        scale * theirs.translations[sources[ankle] * 3 + c] - positions[ankle * 3 + c];
      const shift = (gap(JOINT.left_ankle) + gap(JOINT.right_ankle)) / 2;
      motion.pelvis[frame * 3 + c] += shift;
      if (c === 1) clearance[frame] = clearanceOf(positions) + shift;
    }
  }
  if (floor === undefined) standOnFloor(motion, clearance);
  else for (let y = 1; y < motion.pelvis.length; y += 3) motion.pelvis[y] -= floor;
  relaxCollars(motion, aligned && !clip.humanoid ? aligned : 'lowered');
  alignQuatSigns(motion.rotations, JOINT_COUNT);
  return motion;
}

const world = new Float64Array(POSE_SIZE);
const [ourBone, theirBone]: vec3[] = [
  [0, 0, 0],
  [0, 0, 0],
];

/** Writes one frame's local rotations at `pose`. */
function turnJoints(out: Float32Array, pose: number, theirs: RigPose, binding: Binding): void {
  const { sources, carriers, offsets, aimed } = binding;
  for (let joint = 0; joint < JOINT_COUNT; joint++) {
    const [at, parent] = [joint * 4, PARENTS[joint] * 4];
    if (sources[joint] < 0) {
      world.copyWithin(at, parent, parent + 4);
      continue;
    }
    multiplyQuats(world, at, theirs.rotations, carriers[joint] * 4, offsets[joint], 0);
    normalizeQuat(world, at, world, at);
    if (aimed[joint]) {
      // Bones in between may bend, and joints may slide, so a rotation alone can miss the next joint.
      const [from, to] = [sources[joint] * 3, sources[BONE_ENDS[joint]] * 3];
      for (let c = 0; c < 3; c++)
        theirBone[c] = theirs.translations[to + c] - theirs.translations[from + c];
      rotateVector(ourBone, 0, world, at, BONES[joint], 0);
      if (vec3.dot(ourBone, theirBone) < ON_TARGET * vec3.length(theirBone)) {
        multiplyQuats(
          world,
          at,
          swing(ourBone, vec3.normalize(theirBone, theirBone)),
          0,
          world,
          at,
        );
      }
    }
    if (joint === 0) normalizeQuat(out, pose, world, 0);
    else relativeQuat(out, pose + at, world, parent, world, at);
  }
}

/** Frames that would sink through the floor are lifted. */
function standOnFloor(motion: Motion, clearance: Float32Array): void {
  const floor = floorUnder(clearance);
  clearance.forEach((height, frame) => (motion.pelvis[frame * 3 + 1] -= Math.min(floor, height)));
}
