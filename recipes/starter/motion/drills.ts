// Aimless movements through all that the upper body can reach. The corpus keeps its hands low, and
// a model that had seen nothing else could not follow a gesture above the shoulder.
import {
  createMotion,
  JOINT,
  mirrorMotion,
  POSE_SIZE,
  slerpQuats,
  sliceMotion,
  smoothMotion,
  type Motion,
} from '@dyad/smplx';
import { quat } from 'gl-matrix';
import type { Dice } from '../dice.js';
import { ARM, FINGERS, FPS, HEAD, SPINE } from './pose.js';
import { ease } from './track.js';

const FRAMES = 6 * FPS;

/** The degrees about X, then Y, then Z that joints of the spine and the left arm may turn. */
// prettier-ignore
const RANGES = new Map<number, number[][]>([
  ...SPINE.map((joint): [number, number[][]] => [joint, [[-7, 12], [-9, 9], [-6, 6]]]),
  ...HEAD.map((joint): [number, number[][]] => [joint, [[-15, 20], [-22, 22], [-11, 11]]]),
  [JOINT.left_collar, [[-15, 15], [-22, 15], [-12, 32]]],
  [JOINT.left_shoulder, [[-100, 45], [-85, 30], [-80, 60]]],
  [JOINT.left_elbow, [[-80, 60], [-145, 0], [-25, 10]]],
  [JOINT.left_wrist, [[-80, 60], [-32, 32], [-50, 55]]],
]);

/** A pose of the spine, the head and the left arm. */
function drawPose(stance: Motion, dice: Dice): Float32Array {
  const { rotations } = sliceMotion(stance);
  const turn = (joint: number, [x, y, z]: number[]): quat =>
    quat.fromEuler(rotations.subarray(joint * 4), x, y, z, 'zyx');
  for (const [joint, ranges] of RANGES) {
    turn(
      joint,
      ranges.map(([low, high]) => dice.between(low, high)),
    );
  }
  const grip = dice.between(0, 1) ** 2;
  for (let finger = 0; finger < 5; finger++) {
    const curl = 90 * (dice.chance(0.25) ? dice.between(0, 1) : grip) - 8;
    FINGERS.left.slice(3 * finger, 3 * finger + 3).forEach((joint, knuckle) => {
      const spread = knuckle ? 0 : dice.between(-12, 12);
      const bend = curl * dice.between(0.75, 1.05);
      const isThumb = finger === 4;
      turn(joint, isThumb ? [knuckle ? 0 : 30 + 2.5 * spread, 0.5 * bend, 0] : [0, spread, -bend]);
    });
  }
  return rotations;
}

/** Each group of joints moves from pose to pose in its own time. */
function moveLeftSide(stance: Motion, dice: Dice): Motion {
  const motion = createMotion(FRAMES, FPS);
  for (const joints of [SPINE, HEAD, ARM.left, FINGERS.left]) {
    const reach = dice.between(0.2, 1.3);
    const drawNear = (from: Float32Array, share: number): Float32Array => {
      const pose = drawPose(stance, dice);
      for (let at = 0; at < POSE_SIZE; at += 4) {
        slerpQuats(pose, at, stance.rotations, at, pose, at, Math.min(1, reach));
        slerpQuats(pose, at, from, at, pose, at, Math.min(1, share));
      }
      return pose;
    };
    let from = drawNear(stance.rotations, 1);
    for (let start = 0; start < FRAMES;) {
      // Without quick swings to and fro, a model learns to smooth what it is given.
      const swings = dice.chance(0.4) ? Math.round(dice.between(2, 6)) : 1;
      const seconds = swings > 1 ? dice.between(0.17, 0.4) : dice.between(0.2, 0.9);
      const length = Math.round(seconds * FPS);
      const distance = joints === HEAD ? 4 * seconds : 2 * seconds;
      let to = drawNear(from, dice.chance(0.15) ? 0 : distance * dice.between(0.5, 1.3));
      for (let swing = 0; swing < swings; swing++) {
        for (let frame = start; frame < Math.min(FRAMES, start + length); frame++) {
          const share = ease((frame - start) / length);
          for (const at of joints.map((joint) => joint * 4)) {
            slerpQuats(motion.rotations, frame * POSE_SIZE + at, from, at, to, at, share);
          }
        }
        [from, to, start] = [to, from, start + length];
      }
    }
  }
  return motion;
}

export function makeDrill(stance: Motion, dice: Dice): Motion {
  const motion = moveLeftSide(stance, dice);
  const right = mirrorMotion(dice.chance(0.2) ? motion : moveLeftSide(stance, dice));
  for (let frame = 0; frame < FRAMES; frame++) {
    for (const joint of [...ARM.right, ...FINGERS.right]) {
      const at = frame * POSE_SIZE + joint * 4;
      motion.rotations.set(right.rotations.subarray(at, at + 4), at);
    }
  }
  return smoothMotion(motion, { window: 5, order: 2 });
}
