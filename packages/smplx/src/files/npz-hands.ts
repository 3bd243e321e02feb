// SMPL-X counts finger angles either from a flat hand or from its mean, relaxed one.
import { vec3 } from 'gl-matrix';
import { boneDirection } from '../bones.js';
import { JOINT } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import type { NoteOptions } from './notes.js';
import { type Conventions, POSE_WIDTH } from './npz-layouts.js';

export interface HandOptions extends NoteOptions {
  /** [90] the mean of a body model's left and right hand. Without it, dyad's own stands in. */
  handMean?: ArrayLike<number>;
}

/** Where the 30 finger joints begin in a frame of poses. */
export const FINGERS_AT = JOINT.left_index1 * 3;
const SIDES = ['left', 'right'] as const;

/** Degrees that each joint of a hanging hand bends, from the knuckle outwards. */
const CURLS = {
  index: [20, 40, 12],
  middle: [28, 42, 14],
  ring: [32, 42, 16],
  pinky: [34, 40, 18],
  thumb: [30, 10, 20],
};
const FINGERS = ['index', 'middle', 'ring', 'pinky'] as const;

/** Radians at a finger's middle joint: further back than one bends, and more than half relaxed. */
const BENT_BACK = -0.2;
const CURLED = 0.35;

/** [90] axis-angle numbers. Fingers bend towards the palm, and the thumb's last two joints inwards. */
function ownRelaxedHands(): Float64Array {
  const hands = new Float64Array(POSE_WIDTH - FINGERS_AT);
  for (const side of SIDES) {
    for (const finger of [...FINGERS, 'thumb'] as const) {
      CURLS[finger].forEach((degrees, segment) => {
        const joint = JOINT[`${side}_${finger}1`] + segment;
        const towards: vec3 = finger === 'thumb' && segment > 0 ? [0, -0.5, -1] : [0, -1, 0];
        const axis = vec3.cross([0, 0, 0], boneDirection(REST_JOINTS, joint), towards);
        vec3.scale(axis, axis, (degrees * Math.PI) / 180 / vec3.length(axis));
        hands.set(axis, joint * 3 - FINGERS_AT);
      });
    }
  }
  return hands;
}

/** Adds the relaxed hands to [frames, 165] poses, or takes them off. SMPL-X adds the numbers too. */
export function shiftHands(
  poses: Float32Array,
  sign: 1 | -1,
  { handMean, onNote }: HandOptions,
): void {
  if (!handMean) {
    onNote?.(
      "The fingers are counted from a relaxed hand, and dyad's own stands in for SMPL-X's; give a body model with a mean hand, as SMPL-X has, for the exact one.",
    );
  }
  const mean = handMean ?? ownRelaxedHands();
  if (mean.length !== POSE_WIDTH - FINGERS_AT)
    throw new Error(`The hand mean has ${mean.length} numbers; give both hands' 90.`);
  for (let at = FINGERS_AT; at < poses.length; at += POSE_WIDTH)
    for (let i = 0; i < mean.length; i++) poses[at + i] += sign * mean[i];
}

/**
 * What the fingers of [frames, 165] poses are counted from, if it shows. Counted from a relaxed
 * hand, one that opens seems to bend backwards; counted from a flat one, most are curled.
 */
export function handsInPoses(
  poses: Float32Array,
  frames: readonly number[],
): Conventions['hands'] | undefined {
  const curls = frames.flatMap((frame) =>
    SIDES.flatMap((side) =>
      FINGERS.map((finger) => {
        const aboutZ = poses[frame * POSE_WIDTH + JOINT[`${side}_${finger}2`] * 3 + 2];
        return side === 'left' ? -aboutZ : aboutZ;
      }),
    ),
  );
  const share = (test: (curl: number) => boolean): number =>
    curls.filter(test).length / curls.length;
  if (share((curl) => curl < BENT_BACK) > 0.1) return 'relaxed';
  // Fingers that were never captured are left flat, as those of a file without any are.
  if (share((curl) => curl > CURLED) > 0.5 || curls.every((curl) => curl === 0)) return 'flat';
  return undefined;
}
