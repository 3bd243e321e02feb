// Directions and frames from points that may be missing. What cannot be worked out is undefined.
import { quat, vec3, type ReadonlyQuat, type ReadonlyVec3 } from 'gl-matrix';

type Maybe = ReadonlyVec3 | undefined;

/** Points nearer than this many metres, or lines this near to parallel, give no direction. */
const TINY = 1e-3;

export function towards(from: Maybe, to: Maybe): vec3 | undefined {
  if (!from || !to || vec3.distance(from, to) < TINY) return undefined;
  return vec3.normalize([], vec3.sub([], to, from));
}

export function middle(p: Maybe, q: Maybe): vec3 | undefined {
  return p && q && vec3.lerp([], p, q, 0.5);
}

function frameOf(first: Maybe, second: Maybe): quat | undefined {
  const normal = first && second && towards([0, 0, 0], vec3.cross([], first, second));
  if (!normal) return undefined;
  return quat.fromMat3([], [...first, ...normal, ...vec3.cross([], first, normal)]);
}

/** The turn that takes the first direction exactly to its image, and the second as near as it can. */
export function carrying(from: [Maybe, Maybe], to: [Maybe, Maybe]): quat | undefined {
  const [start, end] = [frameOf(...from), frameOf(...to)];
  return start && end && quat.mul([], end, quat.invert([], start));
}

/** A share of a turn. */
export const partOf = (turn: ReadonlyQuat, share: number): quat =>
  quat.slerp([], [0, 0, 0, 1], turn, share);
