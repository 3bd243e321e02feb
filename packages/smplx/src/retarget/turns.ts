import { quat, type ReadonlyQuat, type ReadonlyVec3, vec3 } from 'gl-matrix';

export const LEFT: ReadonlyVec3 = [1, 0, 0];
export const UP: ReadonlyVec3 = [0, 1, 0];
export const FORWARD: ReadonlyVec3 = [0, 0, 1];

export const cosDegrees = (degrees: number): number => Math.cos((degrees * Math.PI) / 180);
export const inverse = (q: ReadonlyQuat): quat => quat.conjugate([0, 0, 0, 1], q);
export const turned = (v: ReadonlyVec3, q: ReadonlyQuat): vec3 =>
  vec3.transformQuat([0, 0, 0], v, q);
export const followedBy = (first: ReadonlyQuat, second: ReadonlyQuat): quat =>
  quat.multiply([0, 0, 0, 1], second, first);

/** The rotation about `axis` that brings one vector closest to another. */
export function twist(axis: ReadonlyVec3, from: ReadonlyVec3, to: ReadonlyVec3): quat {
  const sine = vec3.dot(axis, vec3.cross([0, 0, 0], from, to));
  const cosine = vec3.dot(from, to) - vec3.dot(from, axis) * vec3.dot(to, axis);
  return quat.setAxisAngle([0, 0, 0, 1], axis, Math.atan2(sine, cosine));
}

/** The coordinate axis that lies closest to a direction. */
export function nearestAxis(v: ReadonlyVec3): vec3 {
  const sizes = [0, 1, 2].map((c) => Math.abs(v[c]));
  const largest = Math.max(0, sizes.indexOf(Math.max(...sizes)));
  const axis: vec3 = [0, 0, 0];
  axis[largest] = v[largest] < 0 ? -1 : 1;
  return axis;
}
