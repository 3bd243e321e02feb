// A few gestures as keyframes. Each is only the stroke: the model prepares for it and comes back.
import {
  axisAngleToQuat,
  createMotion,
  JOINT,
  mirrorMotion,
  multiplyQuats,
  POSE_SIZE,
  type JointName,
  type Motion,
} from '@dyad/smplx';
import { BODY_PARTS } from './body.js';
import { ease } from './tracks.js';

/** Degrees about X (the body's left), then Y (up), then Z (forward). */
type Angles = [number, number, number];
/** Seconds, and the joints that change. The others stay as the last key left them. */
type Key = [number, Partial<Record<JointName | 'fingers', Angles>>];

const FPS = 30;

/** Only the left side is written out. */
// prettier-ignore
const KEYFRAMES = {
  wave: { arms: 'right', keys: [
    [0, { left_collar: [0, -4, -4], left_shoulder: [-72, -32, -24], left_elbow: [-12, -112, 0], left_wrist: [-8, -10, 10], fingers: [0, 0, -6] }],
    [0.28, { left_shoulder: [-76, -30, -21], left_elbow: [-12, -84, 0], left_wrist: [-8, 14, 10] }],
    [0.54, { left_shoulder: [-70, -33, -24], left_elbow: [-12, -116, 0], left_wrist: [-8, -12, 10] }],
    [0.8, { left_shoulder: [-76, -30, -21], left_elbow: [-12, -84, 0], left_wrist: [-8, 14, 10] }],
    [1.06, { left_shoulder: [-70, -33, -24], left_elbow: [-12, -116, 0], left_wrist: [-8, -12, 10] }],
    [1.4, { left_shoulder: [-70, -31, -26], left_elbow: [-12, -94, 0], left_wrist: [-8, 6, 6] }],
  ] },
  shrug: { arms: 'both', keys: [
    [0, { left_collar: [0, 0, -13], left_shoulder: [-10, 0, -50], left_elbow: [-30, -72, -8], left_wrist: [-25, 0, 0], fingers: [0, 0, -16], neck: [0, 0, 0], head: [3, 0, 0] }],
    [0.35, { left_collar: [0, -6, 14], left_shoulder: [-38, 2, -72], left_elbow: [-48, -98, -8], left_wrist: [-45, 0, 22], fingers: [0, 0, -6], neck: [4, 0, 3], head: [-5, 0, 7] }],
    [0.8, { left_collar: [0, -6, 12], left_shoulder: [-40, 2, -70], head: [-4, 0, 8] }],
    [1.2, { left_collar: [0, 0, -14], left_shoulder: [-14, 0, -50], left_elbow: [-30, -70, -8], left_wrist: [-25, 0, 0], fingers: [0, 0, -16], neck: [0, 0, 0], head: [3, 0, 1] }],
  ] },
  nod: { arms: 'none', keys: [
    [0, { neck: [-2, 0, 0], head: [-1, 0, 0] }],
    [0.27, { neck: [7, 0, 0], head: [16, 0, 0] }],
    [0.53, { neck: [-1, 0, 0], head: [0, 0, 0] }],
    [0.78, { neck: [5, 0, 0], head: [13, 0, 0] }],
    [1.1, { neck: [-1, 0, 0], head: [3, 0, 0] }],
  ] },
  shake: { arms: 'none', keys: [
    [0, { neck: [0, 0, 0], head: [4, 0, 0] }],
    [0.2, { neck: [0, 6, 0], head: [5, 12, 0] }],
    [0.48, { neck: [0, -7, 0], head: [5, -14, 0] }],
    [0.76, { neck: [0, 6, 0], head: [5, 12, 0] }],
    [1.04, { neck: [0, -4, 0], head: [5, -9, 0] }],
    [1.3, { neck: [0, 0, 0], head: [4, 0, 0] }],
  ] },
} satisfies Record<string, { arms: 'right' | 'both' | 'none'; keys: Key[] }>;

export type GestureName = keyof typeof KEYFRAMES;
export const GESTURE_NAMES = Object.keys(KEYFRAMES) as GestureName[];

/** One of dyad's own gestures as people type it: `Nod`, `head shake`, `head-shake`. */
export function findGesture(text: string): GestureName | undefined {
  return GESTURE_NAMES.find((name) => name === text.toLowerCase().replace(/^head[\s_-]?/, ''));
}

/** One of dyad's own gestures. The parts that it leaves to the model are at rest. */
export function namedGesture(name: GestureName): Motion {
  if (!Object.hasOwn(KEYFRAMES, name)) {
    throw new Error(`There is no gesture "${name}"; choose from ${GESTURE_NAMES.join(', ')}.`);
  }
  const { arms, keys } = KEYFRAMES[name];
  const left = interpolate(keys);
  if (arms === 'none') return left;
  const right = mirrorMotion(left);
  const motion = arms === 'both' ? left : createMotion(left.frames, FPS);
  for (let frame = 0; frame < motion.frames; frame++) {
    for (const joint of [...BODY_PARTS.rightArm, ...BODY_PARTS.rightHand]) {
      const at = frame * POSE_SIZE + 4 * joint;
      motion.rotations.set(right.rotations.subarray(at, at + 4), at);
    }
  }
  return motion;
}

function interpolate(keys: Key[]): Motion {
  const motion = createMotion(Math.round(keys[keys.length - 1][0] * FPS) + 1, FPS);
  for (const [name, first] of Object.entries(keys[0][1])) {
    const joints = name === 'fingers' ? BODY_PARTS.leftHand : [JOINT[name as JointName]];
    for (let frame = 0; frame < motion.frames; frame++) {
      let angles: number[] = first;
      keys.slice(1).forEach(([time, pose], i) => {
        const share = ease((frame / FPS - keys[i][0]) / (time - keys[i][0]));
        const next = pose[name as JointName] ?? angles;
        angles = angles.map((angle, axis) => angle + share * (next[axis] - angle));
      });
      const turn = fromDegrees(angles);
      for (const joint of joints) motion.rotations.set(turn, frame * POSE_SIZE + 4 * joint);
    }
  }
  return motion;
}

function fromDegrees(angles: number[]): number[] {
  const [turn, step] = [[0, 0, 0, 1], [0, 0, 0, 1]]; // prettier-ignore
  angles.forEach((degrees, axis) => {
    axisAngleToQuat(step, 0, [0, 0, 0].with(axis, (degrees * Math.PI) / 180), 0);
    multiplyQuats(turn, 0, step, 0, turn, 0);
  });
  return turn;
}
