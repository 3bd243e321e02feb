// An .npz file states no units. Wrong ones are only pointed out, since odd motion may be meant.
import { vec3 } from 'gl-matrix';
import { BODY_JOINT_COUNT, JOINT } from '../joints.js';
import { worldPose } from '../kinematics.js';
import type { Motion } from '../motion.js';
import { POSE_WIDTH } from './npz-layouts.js';

/** Metres from the origin's height. In centimetres, even a seated pelvis is further. */
const FARTHEST_HEIGHT = 20;
/** Long enough for a tracker's jitter not to count as travel. */
const STEP_SECONDS = 0.25;
/** Metres a second, below which a body with stiff legs may drift. */
const DRIFT = 0.5;
/** A pelvis travels about as far as the feet move under it, and 100 times as far in centimetres. */
const MOST_TRAVEL = 20;

const isMostly = (frames: readonly number[], test: (frame: number) => boolean): boolean =>
  2 * frames.filter(test).length > frames.length;

/** Whether joints of [frames, 165] poses go round more than once. Only the root can. */
export function seemsInDegrees(poses: Float32Array, frames: readonly number[]): boolean {
  return isMostly(frames, (frame) =>
    poses
      .subarray(frame * POSE_WIDTH + 3, frame * POSE_WIDTH + BODY_JOINT_COUNT * 3)
      .some((angle) => Math.abs(angle) > 2 * Math.PI),
  );
}

/** Whether an upright motion is far off the floor, or travels far further than its legs take it. */
export function seemsInSmallUnits(motion: Motion, frames: readonly number[]): boolean {
  const { pelvis, fps, valid } = motion;
  if (isMostly(frames, (frame) => Math.abs(pelvis[frame * 3 + 1]) > FARTHEST_HEIGHT)) return true;

  const step = Math.ceil(STEP_SECONDS * fps);
  const pelvisAt = (frame: number): vec3 => pelvis.subarray(frame * 3, frame * 3 + 3);
  const ankleAt = (frame: number): vec3 => {
    const ankle = worldPose(motion, frame).positions.subarray(JOINT.left_ankle * 3);
    return vec3.subtract([0, 0, 0], ankle, pelvisAt(frame));
  };
  return isMostly(
    frames.filter((frame) => frame + step < motion.frames && valid?.[frame + step] !== 0),
    (frame) => {
      const travel = vec3.distance(pelvisAt(frame), pelvisAt(frame + step));
      return (
        travel > (DRIFT * step) / fps &&
        travel > MOST_TRAVEL * vec3.distance(ankleAt(frame), ankleAt(frame + step))
      );
    },
  );
}
