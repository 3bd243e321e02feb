import { quat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { JOINT, JOINT_NAMES, PARENTS, type RestJoints } from './joints.js';

/** The child that each joint's bone points at; -1 at tips and where the trunk branches. */
export const BONE_ENDS: readonly number[] = JOINT_NAMES.map((name, joint) => {
  if (name === 'left_wrist') return JOINT.left_middle1;
  if (name === 'right_wrist') return JOINT.right_middle1;
  const child = PARENTS.indexOf(joint);
  return child === PARENTS.lastIndexOf(joint) ? child : -1;
});

/** The unit vector from one point towards another. */
export function direction(from: ReadonlyVec3, to: ReadonlyVec3): vec3 {
  const difference = vec3.subtract([0, 0, 0], to, from);
  return vec3.normalize(difference, difference);
}

/** Where a joint's bone points at rest. A tip carries on from the bone before it. */
export function boneDirection(rest: RestJoints, joint: number): vec3 {
  const end = BONE_ENDS[joint];
  return end < 0 ? direction(rest[PARENTS[joint]], rest[joint]) : direction(rest[joint], rest[end]);
}

/** Whether the upper and lower arms and legs of a skeleton point within `degrees` of those of `rest`. */
export function hasLimbsLike(
  rest: RestJoints,
  position: (joint: number) => ReadonlyVec3,
  degrees: number,
): boolean {
  return JOINT_NAMES.every((name, joint) => {
    if (!/hip|knee|shoulder|elbow/.test(name)) return true;
    const bone = direction(position(joint), position(BONE_ENDS[joint]));
    return vec3.angle(bone, boneDirection(rest, joint)) < (degrees * Math.PI) / 180;
  });
}

/** The smallest rotation that takes one unit vector to another. */
export function swing(from: ReadonlyVec3, to: ReadonlyVec3): quat {
  return quat.rotationTo([0, 0, 0, 1], from, to);
}

/** Thigh plus shin, averaged over both legs. Travel scales with it from one body to another. */
export function legLength(position: (joint: number) => ReadonlyVec3): number {
  const shins = [JOINT.left_ankle, JOINT.right_ankle];
  const ends = [JOINT.left_knee, JOINT.right_knee, ...shins];
  const lengths = ends.map((end) => vec3.distance(position(PARENTS[end]), position(end)));
  return lengths.reduce((sum, length) => sum + length) / 2;
}
