import { vec3 } from 'gl-matrix';
import { direction } from '../bones.js';
import { JOINT, type JointName } from '../joints.js';
import { SIDES } from './bone-names.js';
import { positionOf, type RigPose } from './rig.js';
import { cosDegrees, nearestAxis } from './turns.js';

/** The unit vector from one joint of a pose to another. */
export function line(
  pose: RigPose,
  sources: readonly number[],
  from: JointName,
  to: JointName,
): vec3 {
  return direction(positionOf(pose, sources[JOINT[from]]), positionOf(pose, sources[JOINT[to]]));
}

/** From between the ankles to the head. */
function bodyAxis(pose: RigPose, sources: readonly number[]): vec3 {
  const [left, right] = SIDES.map((side) => line(pose, sources, `${side}_ankle`, 'head'));
  return vec3.normalize(left, vec3.add(left, left, right));
}

/**
 * Which way is up for a body that stands at rest with its arms out or down. `undefined` for any
 * other pose, such as the heap that a rig falls into when each bone lies along its own X axis.
 */
export function standingAxis(rest: RigPose, sources: readonly number[]): vec3 | undefined {
  const between = (from: JointName, to: JointName): vec3 => line(rest, sources, from, to);
  const up = bodyAxis(rest, sources);
  const left = between('right_hip', 'left_hip');
  const forward = vec3.cross([0, 0, 0], left, up);
  const isAlong = (v: vec3, axis: vec3, degrees: number): boolean =>
    vec3.dot(v, axis) > cosDegrees(degrees);
  const stands =
    isAlong(between('right_shoulder', 'left_shoulder'), left, 45) &&
    SIDES.every((side) => {
      const outwards = vec3.scale([0, 0, 0], left, side === 'left' ? 1 : -1);
      const arm = between(`${side}_shoulder`, `${side}_elbow`);
      const hasToes = sources[JOINT[`${side}_foot`]] >= 0;
      return (
        isAlong(between(`${side}_hip`, 'head'), up, 45) &&
        isAlong(between(`${side}_knee`, `${side}_hip`), up, 45) &&
        isAlong(between(`${side}_ankle`, `${side}_knee`), up, 45) &&
        isAlong(arm, outwards, 110) &&
        !isAlong(arm, up, 45) &&
        !(hasToes && !isAlong(between(`${side}_ankle`, `${side}_foot`), forward, 80))
      );
    });
  if (!stands) return undefined;
  return isAlong(up, nearestAxis(up), 20) ? nearestAxis(up) : up;
}

/** The coordinate axis along which a body mostly stands in these poses; +Y unless it is clear. */
export function usualUp(poses: readonly RigPose[], sources: readonly number[]): vec3 {
  const mean: vec3 = [0, 0, 0];
  for (const pose of poses) vec3.scaleAndAdd(mean, mean, bodyAxis(pose, sources), 1 / poses.length);
  const axis = nearestAxis(mean);
  return vec3.dot(mean, axis) > cosDegrees(35) ? axis : [0, 1, 0];
}
