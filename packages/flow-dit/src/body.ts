// Between `Motion` and the paper's body features (4.1): 43 joints of the spine, head, arms and
// fingers as 6D rotations. The pelvis and the legs are left out.
import { JOINT, POSE_SIZE, quatTo6d, sixDToQuat, type Motion } from '@dyad/smplx';
import { emptyTrack, type Track } from './tracks.js';

const fingersFrom = (first: number): number[] => Array.from({ length: 15 }, (_, i) => first + i);

/** In the order of the features. A gesture may give some parts and leave the rest to the model. */
export const BODY_PARTS = {
  spine: [JOINT.spine1, JOINT.spine2, JOINT.spine3],
  head: [JOINT.neck, JOINT.head],
  leftArm: [JOINT.left_collar, JOINT.left_shoulder, JOINT.left_elbow, JOINT.left_wrist],
  leftHand: fingersFrom(JOINT.left_index1),
  rightArm: [JOINT.right_collar, JOINT.right_shoulder, JOINT.right_elbow, JOINT.right_wrist],
  rightHand: fingersFrom(JOINT.right_index1),
} as const;

export type BodyPart = keyof typeof BODY_PARTS;

export const PART_NAMES = Object.keys(BODY_PARTS) as BodyPart[];
export const PART_WIDTHS = PART_NAMES.map((part) => 6 * BODY_PARTS[part].length);
const JOINTS = Object.values(BODY_PARTS).flat();
export const BODY_WIDTH = 6 * JOINTS.length;

/** [frames, 258], at the motion's own rate. Invalid frames and other parts are not given. */
export function bodyTrack(motion: Motion, parts: readonly BodyPart[] = PART_NAMES): Track {
  const track = emptyTrack(motion.frames, BODY_WIDTH);
  const given = new Set(parts.flatMap((part) => BODY_PARTS[part]));
  for (let frame = 0; frame < motion.frames; frame++) {
    if (motion.valid?.[frame] === 0) continue;
    JOINTS.forEach((joint, i) => {
      if (!given.has(joint)) return;
      const at = frame * BODY_WIDTH + 6 * i;
      quatTo6d(track.values, at, motion.rotations, frame * POSE_SIZE + 4 * joint);
    });
  }
  return track;
}

/** Turns the 43 joints of `motion` as the track says. */
export function poseBody(motion: Motion, body: Track): void {
  for (let frame = 0; frame < motion.frames; frame++) {
    JOINTS.forEach((joint, i) => {
      const at = frame * BODY_WIDTH + 6 * i;
      sixDToQuat(motion.rotations, frame * POSE_SIZE + 4 * joint, body.values, at);
    });
  }
}

/** A motion's face values, if it has any. Invalid frames are not given. */
export function faceTrack({ face, frames, valid }: Motion): Track | undefined {
  if (!face) return undefined;
  const { width } = face;
  const values = face.values.map((x, i) => (valid?.[Math.floor(i / width)] === 0 ? NaN : x));
  return { frames, width, values };
}
