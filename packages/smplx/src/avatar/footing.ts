import { vec3 } from 'gl-matrix';
import { legLength } from '../bones.js';
import { JOINT } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import type { Armature } from './armature.js';
import { dig, type Json, listOf, objectOf } from './avatar-json.js';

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
export function footingOf(file: Json, { bones, boneOf, scale, up, isOurs }: Armature): Footing {
  const rest = (joint: number): vec3 => bones[boneOf[joint]].node.position;
  if (isOurs) {
    return (hips, ours) => {
      for (let c = 0; c < 3; c++) hips[c] = rest(0)[c] + scale * (ours[c] - REST_JOINTS[0][c]);
    };
  }
  const feet = FEET.filter((joint) => boneOf[joint] >= 0);
  const height = (joint: number): number => vec3.dot(rest(joint), up);
  const floor = floorUnder(feet, height, scale, meshHeights(file));
  return (hips, ours, theirs) => {
    vec3.zero(hips);
    for (const ankle of ANKLES) {
      for (const c of [0, 2])
        hips[c] += (scale * ours[3 * ankle + c] - theirs[3 * boneOf[ankle] + c]) / 2;
    }
    let [ourGap, theirGap] = [Infinity, Infinity];
    for (const joint of feet) {
      ourGap = Math.min(ourGap, ours[3 * joint + 1] - REST_JOINTS[joint][1]);
      theirGap = Math.min(theirGap, theirs[3 * boneOf[joint] + 1] - (height(joint) - floor));
    }
    hips[1] = scale * ourGap - theirGap;
  };
}

/** The height of the soles at rest: 0, unless the rig plainly does not stand there. */
function floorUnder(
  feet: number[],
  height: (joint: number) => number,
  scale: number,
  { bottom, top }: { bottom: number; top: number },
): number {
  const legs = scale * legLength((joint) => REST_JOINTS[joint]);
  const lowest = feet.reduce((a, b) => (height(b) < height(a) ? b : a));
  const highest = ANKLES.includes(lowest) ? STANDING.ankle : STANDING.toe;
  const standsOn = (floor: number): boolean =>
    height(lowest) - floor > STANDING.lowest * legs && height(lowest) - floor < highest * legs;
  // Meshes may be in any space, so their bounds count only where they fit the skeleton.
  const fits = standsOn(bottom) && top > height(JOINT.head) && top < height(JOINT.head) + legs;
  // A hem or a tail may hang below the floor, but nothing holds a figure above it.
  if (standsOn(0)) return fits ? Math.max(0, bottom) : 0;
  return fits ? bottom : height(lowest) - scale * REST_JOINTS[lowest][1];
}

/** The least and greatest Y in the skinned meshes, as their accessors state them. */
function meshHeights(file: Json): { bottom: number; top: number } {
  let [bottom, top] = [Infinity, -Infinity];
  for (const primitive of listOf(file.meshes).flatMap((mesh) =>
    listOf(objectOf(mesh).primitives),
  )) {
    const { POSITION, JOINTS_0 } = dig(primitive, 'attributes');
    if (typeof POSITION !== 'number' || JOINTS_0 === undefined) continue;
    const { min, max } = objectOf(listOf(file.accessors)[POSITION]);
    const [low, high] = [listOf(min)[1], listOf(max)[1]];
    if (typeof low === 'number') bottom = Math.min(bottom, low);
    if (typeof high === 'number') top = Math.max(top, high);
  }
  return { bottom, top };
}
