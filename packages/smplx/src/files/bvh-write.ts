import { type ReadonlyVec3, vec3 } from 'gl-matrix';
import { JOINT, JOINT_NAMES, PARENTS } from '../joints.js';
import { checkMotion, type Motion, POSE_SIZE } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import type { RigNode } from '../retarget/rig.js';
import { normalizeQuat, quatToMatrix } from '../rotations.js';
import { checkFrameCount } from './limits.js';

/** Centimetres, which is what most programs expect of BVH. */
const UNITS_PER_METRE = 100;
/** Over two hours at 30 fps. Longer text would not fit in a string, or be read again. */
const MAX_BVH_FRAMES = 250_000;
/** One order throughout, and the commonest, since some importers assume it. */
const ROTATIONS = 'Zrotation Xrotation Yrotation';

const childrenOf = (joint: number): number[] =>
  [...PARENTS.keys()].filter((child) => PARENTS[child] === joint);
const depthFirst = (joint: number): number[] => [joint, ...childrenOf(joint).flatMap(depthFirst)];
const printed = (value: number): number => Math.round(value * 1e4) / 1e4;

/** The pelvis has none, so that it does not matter whether a program adds it to the position. */
function offsetOf(joint: number): vec3 {
  if (joint === 0) return [0, 0, 0];
  const bone = vec3.subtract([0, 0, 0], REST_JOINTS[joint], REST_JOINTS[PARENTS[joint]]);
  return vec3.scale(bone, bone, UNITS_PER_METRE);
}

/** Whether this is the skeleton that `writeBvh` writes, about which nothing needs to be guessed. */
export function isOurSkeleton(nodes: readonly RigNode[]): boolean {
  return JOINT_NAMES.every((name, joint) =>
    nodes.some(
      (node) => node.name === name && vec3.distance(node.translation, offsetOf(joint)) < 0.01,
    ),
  );
}

/** The motion as BVH text, at its own rate: the 55 joints under their names, in centimetres, +Y up. */
export function writeBvh(motion: Motion): string {
  checkMotion(motion);
  const { frames, fps, rotations, pelvis } = motion;
  checkFrameCount(frames, MAX_BVH_FRAMES);
  const lines = ['HIERARCHY', ...describeJoint(0), 'MOTION', `Frames: ${frames}`];
  lines.push(`Frame Time: ${(1 / fps).toFixed(10)}`);

  const joints = depthFirst(0);
  // It carries over, as each frame's angles are chosen near the last one's.
  const row = new Float64Array(3 + joints.length * 3);
  for (let frame = 0; frame < frames; frame++) {
    for (let c = 0; c < 3; c++) row[c] = pelvis[frame * 3 + c] * UNITS_PER_METRE;
    joints.forEach((joint, i) =>
      followWithEuler(row, 3 + i * 3, rotations, frame * POSE_SIZE + joint * 4),
    );
    lines.push(row.map(printed).join(' '));
  }
  return `${lines.join('\n')}\n`;
}

function describeJoint(joint: number): string[] {
  const block = (title: string, offset: ReadonlyVec3, inside: string[] = []): string[] => [
    title,
    '{',
    ...[`OFFSET ${[...offset].map(printed).join(' ')}`, ...inside].map((line) => `\t${line}`),
    '}',
  ];
  const children = childrenOf(joint);
  return block(`${joint === 0 ? 'ROOT' : 'JOINT'} ${JOINT_NAMES[joint]}`, offsetOf(joint), [
    joint === 0
      ? `CHANNELS 6 Xposition Yposition Zposition ${ROTATIONS}`
      : `CHANNELS 3 ${ROTATIONS}`,
    ...(children.length > 0 ? children.flatMap(describeJoint) : block('End Site', tipOf(joint))),
  ]);
}

/** Where a last bone ends: at the chin, the pupil, the toes, or a finger's tip. */
function tipOf(joint: number): ReadonlyVec3 {
  if (joint === JOINT.jaw) return [0, -5, 7];
  if (PARENTS[joint] === JOINT.head) return [0, 0, 1.5];
  return JOINT_NAMES[joint].endsWith('foot') ? [0, 0, 6] : offsetOf(joint);
}

const unit = new Float64Array(4);
const matrix = new Float64Array(9);
const DEGREES = 180 / Math.PI;

/**
 * Moves the Z, X and Y degrees in `angles` to the nearest ones that give the rotation. Programs
 * blend the angles between frames, and would spin through any jump of 180° or 360°.
 */
function followWithEuler(angles: Float64Array, o: number, q: Float32Array, i: number): void {
  normalizeQuat(unit, 0, q, i);
  quatToMatrix(matrix, 0, unit, 0);
  const cosX = Math.hypot(matrix[1], matrix[4]);
  // With X at a right angle, Z and Y turn about one line: Z stays, and Y does it all.
  const z = cosX < 1e-6 ? angles[o] / DEGREES : Math.atan2(-matrix[1], matrix[4]);
  const x = Math.atan2(matrix[7], cosX);
  const [cos, sin] = [Math.cos(z), Math.sin(z)];
  const y = Math.atan2(cos * matrix[2] + sin * matrix[5], cos * matrix[0] + sin * matrix[3]);

  const unwound = (radians: number, c: number): number =>
    radians * DEGREES + 360 * Math.round((angles[o + c] - radians * DEGREES) / 360);
  const change = (to: number[]): number =>
    to.reduce((sum, angle, c) => sum + Math.abs(angle - angles[o + c]), 0);
  const direct = [z, x, y].map(unwound);
  const flipped = [z + Math.PI, Math.PI - x, y + Math.PI].map(unwound);
  angles.set(change(flipped) < change(direct) ? flipped : direct, o);
}
