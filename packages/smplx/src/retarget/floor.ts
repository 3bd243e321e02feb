import { BODY_JOINT_COUNT, JOINT } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';

const FEET = [JOINT.left_ankle, JOINT.right_ankle, JOINT.left_foot, JOINT.right_foot];
/** Metres from a wrist or a knee to the floor that it rests on. */
const FLESH = 0.03;
const LOWEST = Array.from({ length: BODY_JOINT_COUNT }, (_, joint) =>
  FEET.includes(joint) ? REST_JOINTS[joint][1] : FLESH,
);

/** How far a body is above y = 0, from its [joints, 3] positions. Mostly the lower foot decides. */
export function clearanceOf(positions: ArrayLike<number>): number {
  return LOWEST.reduce(
    (least, y, joint) => Math.min(least, positions[joint * 3 + 1] - y),
    Infinity,
  );
}

/** Files disagree on where the floor is, so it is what a body is at or under a quarter of the time. */
export const floorUnder = (clearances: Float32Array): number =>
  clearances.toSorted()[clearances.length >> 2];
