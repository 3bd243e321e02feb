// BVH has no rest pose and no up axis. Retargeting needs both, so they are found in the motion.
import { quat, type ReadonlyQuat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { direction, swing } from '../bones.js';
import { JOINT } from '../joints.js';
import { positionOf, restPose, type RigClip, type RigPose, toWorld } from '../retarget/rig.js';
import { dotQuats, multiplyQuats, normalizeQuat, rotateVector } from '../rotations.js';
import type { NoteOptions } from './notes.js';
import { AXES, between, bodyAxis, type Figure, spreadFrames, standingAxis } from './up-axis.js';

const SIDES = ['left', 'right'] as const;

const degrees = (a: ReadonlyVec3, b: ReadonlyVec3): number => (vec3.angle(a, b) * 180) / Math.PI;
const trunkOf = (figure: Figure): vec3 =>
  direction(between(figure, 'hip'), between(figure, 'shoulder'));

/**
 * The same clip with +Y up, resting in a pose that stands. That is a T-pose put before the take,
 * else the zero pose, else the first frame, else the average of all frames.
 *
 * `sources` holds the node of each of our joints, or -1.
 */
export function standUpright(
  clip: RigClip,
  sources: readonly number[],
  { onNote }: NoteOptions = {},
): RigClip {
  const { nodes, frames } = clip;
  const poseAt = (frame: number): RigPose => {
    const pose = restPose(nodes);
    clip.sample(frame, pose);
    return pose;
  };
  const figureOf = (pose: RigPose): Figure => {
    const world = toWorld(nodes, pose);
    return (joint) => positionOf(world, sources[joint]);
  };
  const hasToes = sources[JOINT.left_foot] >= 0 && sources[JOINT.right_foot] >= 0;
  const isAtEase = (pose: RigPose): boolean => standsAtEase(figureOf(pose), hasToes);

  const first = poseAt(0);
  // Position channels, where there are any, know the bones better than the offsets do.
  const zero = { ...first, rotations: restPose(nodes).rotations };
  const opening = frames > 2 ? [first, poseAt(1), poseAt(2)].map(figureOf) : undefined;
  const hasAddedPose = !!opening && isAtEase(first) && jumpsFromT(opening);
  if (hasAddedPose)
    onNote?.('The first frame of a BVH file is a T-pose and no motion, so the second replaces it.');
  const shown = (frame: number): number => (hasAddedPose ? Math.max(frame, 1) : frame);

  const poses = spreadFrames(frames).map((frame) => poseAt(shown(frame)));
  const standing = hasAddedPose ? first : [zero, first].find(isAtEase);
  const rest = standing ?? averagePose(poses);
  const restAxis = standing && bodyAxis([figureOf(standing)]);
  const toY = restAxis ? AXES[restAxis].toY : swing(trunkOf(figureOf(rest)), AXES.y.vector);
  const usual = restAxis ?? 'y';
  const up = standingAxis(poses.map(figureOf), usual) ?? usual;

  const roots = [...nodes.keys()].filter((node) => nodes[node].parent < 0);
  const turn = ({ translations, rotations }: RigPose, by: ReadonlyQuat): void => {
    for (const root of roots) {
      rotateVector(translations, root * 3, by, 0, translations, root * 3);
      multiplyQuats(rotations, root * 4, by, 0, rotations, root * 4);
    }
  };
  turn(rest, toY);
  return {
    ...clip,
    nodes: nodes.map((node, i) => ({
      ...node,
      translation: positionOf(rest, i),
      rotation: quat.copy([0, 0, 0, 1], [...rest.rotations.subarray(i * 4, i * 4 + 4)]),
    })),
    sample(frame, pose) {
      clip.sample(shown(frame), pose);
      turn(pose, AXES[up].toY);
    },
  };
}

/**
 * Whether this is a T-pose, an A-pose or one with hanging arms, whichever way up. Rigs that lay
 * every bone along its joint's own axis have a zero pose that is none of those.
 */
function standsAtEase(figure: Figure, hasToes: boolean): boolean {
  const line = (from: number, to: number): vec3 => direction(figure(from), figure(to));
  const up = trunkOf(figure);
  const left = line(JOINT.right_hip, JOINT.left_hip);
  const forward = vec3.cross([0, 0, 0], left, up);
  const mirrored = (v: vec3): vec3 => vec3.scaleAndAdd([0, 0, 0], v, left, -2 * vec3.dot(v, left));
  const bones = (side: 'left' | 'right'): vec3[] => [
    line(JOINT[`${side}_shoulder`], JOINT[`${side}_elbow`]),
    line(JOINT[`${side}_elbow`], JOINT[`${side}_wrist`]),
  ];
  const [leftArm, rightArm] = SIDES.map(bones);
  return (
    degrees(up, line(JOINT.pelvis, JOINT.head)) < 25 &&
    degrees(left, line(JOINT.right_shoulder, JOINT.left_shoulder)) < 15 &&
    degrees(leftArm[0], up) > 60 &&
    degrees(leftArm[0], left) < 100 &&
    leftArm.every((bone, i) => degrees(bone, mirrored(rightArm[i])) < 20) &&
    SIDES.every(
      (side) =>
        degrees(up, line(JOINT[`${side}_knee`], JOINT[`${side}_hip`])) < 30 &&
        degrees(up, line(JOINT[`${side}_ankle`], JOINT[`${side}_knee`])) < 30 &&
        (!hasToes || degrees(forward, line(JOINT[`${side}_ankle`], JOINT[`${side}_foot`])) < 65),
    )
  );
}

/** Whether the first of three frames holds its arms out, and leaves that faster than arms move. */
function jumpsFromT([first, second, third]: Figure[]): boolean {
  const arms = (figure: Figure): vec3[] =>
    SIDES.map((side) =>
      direction(figure(JOINT[`${side}_shoulder`]), figure(JOINT[`${side}_wrist`])),
    );
  const step = (from: Figure, to: Figure): number =>
    Math.max(...arms(from).map((arm, side) => degrees(arm, arms(to)[side])));
  return (
    arms(first).every((arm) => Math.abs(degrees(arm, trunkOf(first)) - 90) < 15) &&
    step(first, second) > 20 + 3 * step(second, third)
  );
}

/** People pass through standing at ease, so each joint's average rotation is close to it. */
function averagePose(poses: RigPose[]): RigPose {
  const sums = new Float64Array(poses[0].rotations.length);
  for (let at = 0; at < sums.length; at += 4) {
    for (const { rotations } of poses) {
      const sign = dotQuats(sums, at, rotations, at) < 0 ? -1 : 1;
      for (let c = at; c < at + 4; c++) sums[c] += sign * rotations[c];
    }
    normalizeQuat(sums, at, sums, at);
  }
  return { ...poses[0], translations: poses[0].translations.slice(), rotations: sums };
}
