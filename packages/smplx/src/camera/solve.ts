// From one picture's points to joint rotations. Only directions are used, so anyone's proportions will do.
import { quat, vec3 } from 'gl-matrix';
import { boneDirection } from '../bones.js';
import { JOINT, PARENTS } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import { carrying, middle, partOf, towards } from './geometry.js';
import { HAND, POSE, type Points } from './landmarks.js';
import type { Figure } from './figure.js';

const DEGREE = Math.PI / 180;
const [LEFT, UP, FORWARD, BACK]: vec3[] = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, -1]]; // prettier-ignore
export const SIDES = ['left', 'right'] as const;
const SPINE = [JOINT.spine1, JOINT.spine2, JOINT.spine3];

/** Two hips do not show how the pelvis tips. It is taken to stay upright until the trunk leans this far. */
const SPINE_LEAN = 25 * DEGREE;
/** Each round leaves about half of the trunk's error. */
const TRUNK_ROUNDS = 10;
/** No landmark shows a collar. It rises by this share of the arm's rise. */
const COLLAR_SHARE = 0.23;
const FARTHEST_COLLAR_TILT = 20 * DEGREE;
const NECK_SHARE = 0.4;
/** A limb straighter than the first does not show its twist, and keeps it. Past the second it shows it fully. */
const BENDS = [20 * DEGREE, 35 * DEGREE];

const clamp = (x: number, least: number, most: number): number =>
  Math.min(most, Math.max(least, x));
const pair = (
  points: Points,
  [left, right]: readonly number[],
): [vec3 | undefined, vec3 | undefined] => [points[right], points[left]];

/** Pelvis, spine and collars, which four points have to settle between them. */
export function solveTrunk(figure: Figure, pose: Points): void {
  const [hips, shoulders] = [pair(pose, POSE.hip), pair(pose, POSE.shoulder)];
  const [across, up] = [towards(...shoulders), towards(middle(...hips), middle(...shoulders))];
  if (up) {
    const lean = vec3.angle(UP, up);
    const tipped = partOf(quat.rotationTo([], UP, up), Math.max(0, 1 - SPINE_LEAN / lean));
    figure.turn(
      JOINT.pelvis,
      carrying([LEFT, UP], [towards(...hips), vec3.transformQuat([], UP, tipped)]),
    );
  }
  if (!across) return;

  const at = (left: number, right: number): [vec3, vec3] => [
    figure.position(right),
    figure.position(left),
  ];
  let tilt = 0;
  for (let round = 0; round < TRUNK_ROUNDS; round++) {
    const own = at(JOINT.left_shoulder, JOINT.right_shoulder);
    const ownAcross = towards(...own);
    const ownUp = towards(middle(...at(JOINT.left_hip, JOINT.right_hip)), middle(...own));
    // At a desk the hips are out of sight, and the shoulders alone turn the chest.
    const error = up
      ? carrying([ownUp, ownAcross], [up, across])
      : carrying([ownAcross, ownUp], [across, UP]);
    if (!error || !ownUp || !ownAcross) return;
    const chest = quat.mul([], error, figure.world(JOINT.spine3));
    const bend = quat.mul([], quat.invert([], figure.world(JOINT.pelvis)), chest);
    for (const joint of SPINE) quat.normalize(figure.local(joint), partOf(bend, 1 / SPINE.length));

    // What the spine leaves of the shoulders' slope is one shoulder raised.
    if (up) tilt += vec3.dot(across, up) - vec3.dot(ownAcross, ownUp);
    tilt = clamp(tilt, -FARTHEST_COLLAR_TILT, FARTHEST_COLLAR_TILT);
    SIDES.forEach((side, i) => {
      const rest = Math.asin(boneDirection(REST_JOINTS, JOINT[`${side}_shoulder`])[1]);
      const arm =
        towards(pose[POSE.shoulder[i]], pose[POSE.elbow[i]]) ??
        towards(
          figure.position(JOINT[`${side}_shoulder`]),
          figure.position(JOINT[`${side}_elbow`]),
        );
      const rise = Math.PI / 2 - vec3.angle(arm ?? UP, vec3.transformQuat([], UP, chest)) - rest;
      quat.setAxisAngle(
        figure.local(JOINT[`${side}_collar`]),
        FORWARD,
        (i ? -1 : 1) * COLLAR_SHARE * rise + tilt,
      );
    });
  }
}

export function solveHead(figure: Figure, pose: Points): void {
  const ears = pair(pose, POSE.ear);
  // The eyes are about as far above the ears as the nose is below them.
  const face = middle(pose[POSE.nose], middle(...pair(pose, POSE.eye)));
  const head = carrying([LEFT, FORWARD], [towards(...ears), towards(middle(...ears), face)]);
  if (!head) return;
  figure.turn(JOINT.neck, quat.slerp([], figure.world(JOINT.spine3), head, NECK_SHARE));
  figure.turn(JOINT.head, head);
}

/** Two bones with a hinge between them, which at rest folds towards `fold`. */
function solveLimb(figure: Figure, hinge: number, fold: vec3, [root, bend, end]: Points): void {
  const top = PARENTS[hinge];
  const [upper, lower] = [towards(root, bend), towards(bend, end)];
  figure.aim(top, upper, 'now');
  const twisted = carrying([boneDirection(REST_JOINTS, top), fold], [upper, lower]);
  if (twisted && upper && lower) {
    const shown = (vec3.angle(upper, lower) - BENDS[0]) / (BENDS[1] - BENDS[0]);
    figure.turn(top, quat.slerp([], figure.world(top), twisted, clamp(shown, 0, 1)));
  }
  figure.aim(hinge, lower, 'rest');
}

export function solveLimbs(figure: Figure, pose: Points): void {
  SIDES.forEach((side, i) => {
    const on = (...parts: (readonly number[])[]): Points => parts.map((part) => pose[part[i]]);
    solveLimb(figure, JOINT[`${side}_elbow`], FORWARD, on(POSE.shoulder, POSE.elbow, POSE.wrist));
    solveLimb(figure, JOINT[`${side}_knee`], BACK, on(POSE.hip, POSE.knee, POSE.ankle));
    const [ankle, heel, toe] = on(POSE.ankle, POSE.heel, POSE.toe);
    figure.turn(
      JOINT[`${side}_ankle`],
      carrying([FORWARD, UP], [towards(heel, toe), towards(heel, ankle)]),
    );
  });
}

/** Turns a wrist by its own point and the knuckles of the index finger and the pinky. */
export function solvePalm(figure: Figure, side: 'left' | 'right', palm: Points): void {
  const axesOf = ([wrist, index, pinky]: Points): [vec3 | undefined, vec3 | undefined] => [
    towards(wrist, middle(index, pinky)),
    towards(pinky, index),
  ];
  const joints = [JOINT[`${side}_wrist`], JOINT[`${side}_index1`], JOINT[`${side}_pinky1`]];
  figure.turn(
    joints[0],
    carrying(axesOf(joints.map((joint) => [...REST_JOINTS[joint]])), axesOf(palm)),
  );
}

export function solveHand(figure: Figure, side: 'left' | 'right', hand: Points): void {
  solvePalm(figure, side, [hand[HAND.wrist], hand[HAND.index], hand[HAND.pinky]]);
  for (const finger of ['thumb', 'index', 'middle', 'ring', 'pinky'] as const) {
    for (let bone = 0; bone < 3; bone++) {
      const at = HAND[finger] + bone;
      figure.aim(JOINT[`${side}_${finger}1`] + bone, towards(hand[at], hand[at + 1]), 'rest');
    }
  }
}
