// Between a body model and dyad's 55 joints.
import { frameAt } from '../between.js';
import { JOINT_NAMES, PARENTS, type JointName, type RestJoints } from '../joints.js';
import { POSE_SIZE, type Motion } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import { quatToAxisAngle } from '../rotations.js';
import type { Body } from './body.js';

/**
 * The parameters that put a body in one frame of a motion, with its pelvis where the motion has it.
 * A frame between two others is interpolated. Joints that the model lacks are left out.
 */
export function motionParameters(
  body: Body,
  motion: Motion,
  frame: number,
): { pose: Float64Array; translation: Float64Array } {
  const { jointNames } = expectWhole(body).model;
  const blank = { rotations: new Float64Array(POSE_SIZE), pelvis: new Float64Array(3) };
  const { rotations, pelvis } = frameAt(blank, motion, frame);
  const pose = new Float64Array(3 * jointNames.length);
  jointNames.forEach((name, joint) => {
    const at = 4 * JOINT_NAMES.indexOf(name as JointName);
    if (at >= 0) quatToAxisAngle(pose, 3 * joint, rotations, at);
  });
  const translation = pelvis.map((value, c) => value - body.joints[c]);
  return { pose, translation };
}

/**
 * The body's own 55 joints, for `jointPositions` and `forwardKinematics`, with its pelvis over the
 * origin and its soles at y = 0. A joint that the model lacks hangs from its parent as ours does.
 */
export function restJointsOf(body: Body): RestJoints {
  const { model, vertices, joints } = expectWhole(body);
  const floor = vertices.reduce((low, y, i) => (i % 3 === 1 ? Math.min(low, y) : low), Infinity);
  const origin = [joints[0], floor, joints[2]];
  const rest: [number, number, number][] = [];
  JOINT_NAMES.forEach((name, joint) => {
    const [own, parent] = [model.jointNames.indexOf(name), PARENTS[joint]];
    const along = (c: number): number =>
      own < 0
        ? rest[parent][c] + REST_JOINTS[joint][c] - REST_JOINTS[parent][c]
        : joints[3 * own + c] - origin[c];
    rest.push([along(0), along(1), along(2)]);
  });
  return rest;
}

function expectWhole(body: Body): Body {
  if (body.model.kind !== 'FLAME') return body;
  throw new Error('FLAME is only a head, and a motion needs a body; give SMPL, SMPL-H or SMPL-X.');
}
