// BVH has no rest pose and no up axis. Retargeting needs both, so they are found in the motion.
import { quat, type ReadonlyQuat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { direction } from '../bones.js';
import { JOINT } from '../joints.js';
import {
  positionOf,
  restPose,
  type RigClip,
  type RigPose,
  rotationOf,
  toWorld,
} from '../retarget/rig.js';
import { standingAxis } from '../retarget/stance.js';
import { multiplyQuats, rotateVector } from '../rotations.js';
import type { NoteOptions } from './notes.js';
import type { Conventions } from './npz-layouts.js';
import { AXES, between, bodyAxis, type Figure, findUpAxis, spreadFrames } from './up-axis.js';

export interface UprightOptions extends NoteOptions, Partial<Pick<Conventions, 'up'>> {}

/** Degrees that a T-pose's arms may droop, and that its elbows may bend. */
const T_DROOP = 20;
const T_BEND = 25;
/** Radians that an arm does not turn from one frame to the next, starting from stillness. */
const LEAST_JUMP = 0.35;
const ARM_JOINTS = [JOINT.left_shoulder, JOINT.left_elbow, JOINT.right_shoulder, JOINT.right_elbow];

/**
 * The same clip with +Y up. It rests in a T-pose that was put before the take, else in the zero
 * pose. If that is no pose of a body, a T-pose that the actor begins in will do.
 *
 * `sources` holds the node of each of our joints, or -1.
 */
export function standUpright(
  clip: RigClip,
  sources: readonly number[],
  { up: givenUp, onNote }: UprightOptions = {},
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
  const stands = (pose: RigPose): boolean => !!standingAxis(toWorld(nodes, pose), sources);
  const roots = [...nodes.keys()].filter((node) => nodes[node].parent < 0);
  const turn = ({ translations, rotations }: RigPose, by: ReadonlyQuat): void => {
    for (const root of roots) {
      rotateVector(translations, root * 3, by, 0, translations, root * 3);
      multiplyQuats(rotations, root * 4, by, 0, rotations, root * 4);
    }
  };

  const first = poseAt(0);
  for (const root of roots) first.translations.set(nodes[root].translation, root * 3);
  // Position channels, where there are any, know the bones better than the offsets do.
  const zero = { ...first, rotations: restPose(nodes).rotations };
  const beginsInT = stands(first) && holdsArmsOut(figureOf(first));
  const opening = frames > 2 ? [zero, ...[0, 1, 2].map(poseAt)] : undefined;
  const wasAdded =
    !!opening &&
    isLeadIn(
      opening.map((pose) => turnsOf(pose, sources)),
      beginsInT,
    );
  if (wasAdded) {
    onNote?.(
      'The first frame of a BVH file is a T-pose, or blended with one, so the second replaces it.',
    );
  }
  const shown = (frame: number): number => (wasAdded ? Math.max(frame, 1) : frame);

  const rest = beginsInT && (wasAdded || !stands(zero)) ? first : zero;
  const restUp = (stands(rest) && bodyAxis([figureOf(rest)])) || 'y';
  const figures = spreadFrames(frames).map((frame) => figureOf(poseAt(shown(frame))));
  const up = givenUp ?? findUpAxis(figures, restUp) ?? restUp;
  if (!givenUp && up !== restUp)
    onNote?.(`A BVH file is read with ${up} up, as its poses suggest; --up overrules that.`);
  turn(rest, AXES[restUp].toY);
  return {
    ...clip,
    isYUp: true,
    nodes: nodes.map((node, i) => ({
      ...node,
      translation: positionOf(rest, i),
      rotation: rotationOf(rest, i),
    })),
    sample(frame, pose) {
      clip.sample(shown(frame), pose);
      turn(pose, AXES[up].toY);
    },
  };
}

const degrees = (a: ReadonlyVec3, b: ReadonlyVec3): number => (vec3.angle(a, b) * 180) / Math.PI;

/** Where the upper arm and the forearm point, on the left and on the right. */
function armsOf(figure: Figure): vec3[][] {
  return (['left', 'right'] as const).map((side) => {
    const elbow = figure(JOINT[`${side}_elbow`]);
    return [
      direction(figure(JOINT[`${side}_shoulder`]), elbow),
      direction(elbow, figure(JOINT[`${side}_wrist`])),
    ];
  });
}

function holdsArmsOut(figure: Figure): boolean {
  const left = direction(between(figure, 'shoulder'), figure(JOINT.left_shoulder));
  const outwards = [left, vec3.negate([0, 0, 0], left)];
  return armsOf(figure).every(
    ([upper, fore], side) =>
      degrees(upper, outwards[side]) < T_DROOP && degrees(upper, fore) < T_BEND,
  );
}

/** The local rotations of the shoulders and elbows. */
function turnsOf(pose: RigPose, sources: readonly number[]): quat[] {
  return ARM_JOINTS.map((joint) => rotationOf(pose, sources[joint]));
}

/**
 * Whether the first frame is no part of the take: the arms leave it far faster than they go on, and
 * it is a T-pose or, as a filter leaves such a frame, mostly the zero pose.
 */
function isLeadIn([zero, first, second, third]: quat[][], beginsInT: boolean): boolean {
  const step = (from: quat[], to: quat[]): number =>
    Math.max(...from.map((turn, i) => 2 * Math.acos(Math.min(1, Math.abs(quat.dot(turn, to[i]))))));
  const jump = step(first, second);
  return jump > LEAST_JUMP + 2 * step(second, third) && (beginsInT || step(zero, first) < jump);
}
