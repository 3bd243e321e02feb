import { quat, vec3 } from 'gl-matrix';
import { boneDirection } from '../bones.js';
import { JOINT } from '../joints.js';
import { type Motion, POSE_SIZE } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import { multiplyQuats, relativeQuat, rotateVector } from '../rotations.js';

/** How far a collar sinks as its arm comes down from our rest pose, and the arm's fall by then. */
export const COLLAR_FALL = (12 * Math.PI) / 180;
const ARM_FALL = (35 * Math.PI) / 180;
/** Nobody shrugs for longer. Shoulders that stay up are a capture system's, which set its zero low. */
const SHRUG_SECONDS = 4;

/**
 * Our rest pose holds the arms out, which lifts the shoulders. A source that rests in an A-pose has
 * let them down already, and one whose collars never move cannot: both would look hunched. This
 * lowers each collar by a constant angle and leaves the arm pointing where it did.
 *
 * `rest` holds our world rotations in the source's rest pose, or says that its shoulders are down.
 */
export function relaxCollars(motion: Motion, rest: readonly quat[] | 'lowered'): void {
  const { rotations, frames } = motion;
  for (const side of ['left', 'right'] as const) {
    const collar = JOINT[`${side}_collar`] * 4;
    const shoulder = JOINT[`${side}_shoulder`];
    const bone = boneDirection(REST_JOINTS, shoulder);
    const arm = vec3.create();
    const fall = (q: ArrayLike<number>, i: number): number => {
      rotateVector(arm, 0, q, i, bone, 0);
      return Math.asin(bone[1]) - Math.atan2(arm[1], Math.hypot(arm[0], arm[2]));
    };

    let meanFall = 0;
    let moves = false;
    for (let pose = 0; pose < rotations.length; pose += POSE_SIZE) {
      meanFall += fall(rotations, pose + shoulder * 4) / frames;
      moves ||= Math.abs(rotations[pose + collar + 3]) < 1 - 1e-6;
    }
    const share = rest === 'lowered' ? 1 : (moves ? fall(rest[shoulder], 0) : meanFall) / ARM_FALL;
    let angle = COLLAR_FALL * Math.min(1, Math.max(0, share));
    const lift = usualLift(motion, side);
    if (lift > angle && meanFall > ARM_FALL && frames > SHRUG_SECONDS * motion.fps)
      angle = lift + COLLAR_FALL;
    const drop = quat.setAxisAngle([0, 0, 0, 1], [0, 0, side === 'left' ? -1 : 1], angle);
    for (let pose = 0; pose < rotations.length; pose += POSE_SIZE) {
      multiplyQuats(rotations, pose + collar, rotations, pose + collar, drop, 0);
      relativeQuat(rotations, pose + shoulder * 4, drop, 0, rotations, pose + shoulder * 4);
    }
  }
}

/** Radians that a collar is raised by, or more, for three quarters of a motion. */
function usualLift({ rotations, frames }: Motion, side: 'left' | 'right'): number {
  const outwards = [side === 'left' ? 1 : -1, 0, 0];
  const collar = vec3.create();
  const lifts = Float32Array.from({ length: frames }, (_, frame) => {
    rotateVector(
      collar,
      0,
      rotations,
      frame * POSE_SIZE + JOINT[`${side}_collar`] * 4,
      outwards,
      0,
    );
    return Math.asin(collar[1]);
  });
  return lifts.sort()[frames >> 2];
}
