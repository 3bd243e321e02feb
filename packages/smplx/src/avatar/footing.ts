import { vec3 } from 'gl-matrix';
import { legLength } from '../bones.js';
import { JOINT } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import type { Armature } from './armature.js';

const ANKLES = [JOINT.left_ankle, JOINT.right_ankle];
const FEET = [...ANKLES, JOINT.left_foot, JOINT.right_foot];
/** In leg lengths, the heights at which a standing rig's lowest toe, or else ankle, may be. */
const STANDING = { lowest: -0.03, toe: 0.15, ankle: 0.3 };

/**
 * Writes where the hips go. `ours` holds the joints in the world, [55, 3], and `theirs` the posed
 * bones about their hips, [bones, 3].
 */
export type Footing = (hips: vec3, ours: Float32Array, theirs: Float64Array) => void;

/**
 * Hips that only scaled our path would let legs of other proportions slide and sink. So the point
 * between the ankles follows ours, and the lowest part of the feet is as far off the floor as ours.
 */
export function footingOf({ bones, boneOf, scale, isOurs }: Armature): Footing {
  const rest = (joint: number): vec3 => bones[boneOf[joint]].node.position;
  if (isOurs) {
    return (hips, ours) => {
      for (let c = 0; c < 3; c++) hips[c] = rest(0)[c] + scale * (ours[c] - REST_JOINTS[0][c]);
    };
  }
  const feet = FEET.filter((joint) => boneOf[joint] >= 0);
  const floor = floorUnder(feet, rest, scale);
  return (hips, ours, theirs) => {
    vec3.zero(hips);
    for (const ankle of ANKLES) {
      for (const c of [0, 2])
        hips[c] += (scale * ours[3 * ankle + c] - theirs[3 * boneOf[ankle] + c]) / 2;
    }
    let [ourGap, theirGap] = [Infinity, Infinity];
    for (const joint of feet) {
      ourGap = Math.min(ourGap, ours[3 * joint + 1] - REST_JOINTS[joint][1]);
      theirGap = Math.min(theirGap, theirs[3 * boneOf[joint] + 1] - (rest(joint)[1] - floor));
    }
    hips[1] = scale * ourGap - theirGap;
  };
}

/** The height of the soles at rest: 0, unless the rig plainly does not stand there. */
function floorUnder(feet: number[], rest: (joint: number) => vec3, scale: number): number {
  const lowest = feet.reduce((a, b) => (rest(b)[1] < rest(a)[1] ? b : a));
  const height = rest(lowest)[1] / legLength(rest);
  const highest = ANKLES.includes(lowest) ? STANDING.ankle : STANDING.toe;
  const isStanding = height > STANDING.lowest && height < highest;
  return isStanding ? 0 : rest(lowest)[1] - scale * REST_JOINTS[lowest][1];
}
