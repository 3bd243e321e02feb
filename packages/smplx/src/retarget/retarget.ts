import { legLength } from '../bones.js';
import { JOINT, JOINT_COUNT, PARENTS } from '../joints.js';
import { createWorldPose, worldPose } from '../kinematics.js';
import { checkMotion, createMotion, type Motion, POSE_SIZE } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import { alignQuatSigns, multiplyQuats, normalizeQuat, relativeQuat } from '../rotations.js';
import { alignRestPoses } from './align.js';
import { relaxCollars } from './collars.js';
import type { JointMap } from './joint-map.js';
import { placeJoints } from './names.js';
import { positionOf, restPose, type RigClip, toWorld } from './rig.js';

export interface RetargetOptions {
  /** Bones for the joints whose names are not recognised. */
  map?: JointMap;
}

const FEET = [JOINT.left_ankle, JOINT.right_ankle, JOINT.left_foot, JOINT.right_foot];

/**
 * Moves an animation from another skeleton onto ours. It goes through world rotations, so bone
 * roll does not matter and extra joints fold into their neighbours. Joints that the source lacks
 * stay at rest.
 */
export function retarget(clip: RigClip, options: RetargetOptions = {}): Motion {
  const { nodes } = clip;
  const local = restPose(nodes);
  const rest = toWorld(nodes, local);
  const sources = placeJoints(nodes, options.map);
  const aligned = alignRestPoses(nodes, rest, sources);
  // Our joint's world rotation is its source's times this constant.
  const offsets = aligned.map((rotation, joint) => {
    const offset = new Float64Array(4);
    if (sources[joint] >= 0)
      relativeQuat(offset, 0, rest.rotations, sources[joint] * 4, rotation, 0);
    return offset;
  });
  const scale =
    legLength((joint) => REST_JOINTS[joint]) /
    legLength((joint) => positionOf(rest, sources[joint]));

  const motion = createMotion(clip.frames, clip.fps);
  const theirs = restPose(nodes);
  const ours = createWorldPose();
  const world = new Float64Array(POSE_SIZE);
  const clearance = new Float32Array(clip.frames);
  for (let frame = 0; frame < clip.frames; frame++) {
    clip.sample(frame, local);
    toWorld(nodes, local, theirs);
    for (let joint = 0; joint < JOINT_COUNT; joint++) {
      const [at, parent] = [joint * 4, PARENTS[joint] * 4];
      if (sources[joint] < 0) {
        world.copyWithin(at, parent, parent + 4);
        continue;
      }
      multiplyQuats(world, at, theirs.rotations, sources[joint] * 4, offsets[joint], 0);
      normalizeQuat(world, at, world, at);
      if (joint === 0) normalizeQuat(motion.rotations, frame * POSE_SIZE, world, 0);
      else relativeQuat(motion.rotations, frame * POSE_SIZE + at, world, parent, world, at);
    }

    // Following the point between the ankles, not the hips, keeps planted feet still.
    const { positions } = worldPose(motion, frame, ours);
    let lowest = Infinity;
    for (const joint of FEET)
      lowest = Math.min(lowest, positions[joint * 3 + 1] - REST_JOINTS[joint][1]);
    for (let c = 0; c < 3; c++) {
      const gap = (ankle: number): number =>
        scale * theirs.translations[sources[ankle] * 3 + c] - positions[ankle * 3 + c];
      const shift = (gap(JOINT.left_ankle) + gap(JOINT.right_ankle)) / 2;
      motion.pelvis[frame * 3 + c] += shift;
      if (c === 1) clearance[frame] = lowest + shift;
    }
  }
  standOnFloor(motion, clearance);
  relaxCollars(motion, aligned);
  alignQuatSigns(motion.rotations, JOINT_COUNT);
  checkMotion(motion);
  return motion;
}

/**
 * Files disagree on where the floor is, so it is taken to be the height that the lower foot is at
 * or under for a quarter of the clip. Frames that would sink through it are lifted.
 */
function standOnFloor(motion: Motion, clearance: Float32Array): void {
  const floor = clearance.toSorted()[clearance.length >> 2];
  clearance.forEach((height, frame) => (motion.pelvis[frame * 3 + 1] -= Math.min(floor, height)));
}
