import { type quat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { BONE_ENDS, boneDirection, direction, swing } from '../bones.js';
import { JOINT, JOINT_NAMES, OPPOSITE_JOINTS, PARENTS } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import { AIMED, boneEnd } from './align.js';
import { positionOf, type RigNode, type RigPose, rotationOf } from './rig.js';
import {
  cosDegrees,
  followedBy,
  FORWARD,
  inverse,
  LEFT,
  nearestAxis,
  turned,
  twist,
  UP,
} from './turns.js';

/** A direction on our body at rest, and the same one on the source in each pose of the survey. */
interface Clue {
  ours: ReadonlyVec3;
  theirs: (pose: RigPose) => ReadonlyVec3;
}

/** How much a limb's natural roll counts beside the axis of its elbow or knee bent square. */
const ROLL_WEIGHT = 0.02;
/** How much the higher foot's sole counts beside the lower one's. */
const RAISED_WEIGHT = 0.01;
/** A joint's own axis is taken for the body's when the clip puts them at most this far apart. */
const SNAP_DEGREES = 35;
/** A rig tilts the axes of an upright spine and head about this much. The rest is posture. */
const MAX_TILT = (8 * Math.PI) / 180;

/**
 * For a rig whose rest pose is no pose of a body, works out from its movement how each of our
 * joints is turned against the node that carries it.
 *
 * Two directions settle a joint. The first is mostly its bone. The second is the line of the hips
 * or knuckles, the axis of an elbow or knee, or else the roll that its parent has on average.
 */
export function calibrate(
  nodes: readonly RigNode[],
  poses: readonly RigPose[],
  sources: readonly number[],
  carriers: readonly number[],
): quat[] {
  const offsets: quat[] = [];
  /** Our joint's world rotation in a pose, once its offset is known. */
  const worldOf = (joint: number, pose: RigPose): quat =>
    carriers[joint] < 0
      ? worldOf(PARENTS[joint], pose)
      : followedBy(offsets[joint], rotationOf(pose, carriers[joint]));
  const between = (from: number, to: number) => (pose: RigPose) =>
    direction(positionOf(pose, from), positionOf(pose, to));
  const span = (from: number, to: number): Clue => ({
    ours: direction(REST_JOINTS[from], REST_JOINTS[to]),
    theirs: between(sources[from], sources[to]),
  });
  const follow = (joint: number, ours: ReadonlyVec3): Clue => ({
    ours,
    theirs: (pose) => turned(ours, worldOf(joint, pose)),
  });
  /** Where a clue points in a node's own axes, on average. */
  const localMean = (node: number, { theirs }: Clue): vec3 => {
    const sum: vec3 = [0, 0, 0];
    poses.forEach((pose) =>
      vec3.add(sum, sum, turned(theirs(pose), inverse(rotationOf(pose, node)))),
    );
    return vec3.normalize(sum, sum);
  };

  // Most such rigs line their joints' axes up with the body. Those then say which way is left,
  // where an average would lose a head that is turned to the partner throughout.
  const hips = span(JOINT.right_hip, JOINT.left_hip);
  const across = localMean(sources[JOINT.pelvis], hips);
  const isSquare = vec3.dot(across, nearestAxis(across)) > cosDegrees(3);
  const snapped = (v: vec3): vec3 =>
    isSquare && vec3.dot(v, nearestAxis(v)) > cosDegrees(SNAP_DEGREES) ? nearestAxis(v) : v;
  const keptNear = (v: vec3): vec3 => {
    const axis = nearestAxis(v);
    const share = MAX_TILT / vec3.angle(v, axis);
    return isSquare && share < 1 ? vec3.slerp([0, 0, 0], axis, v, share) : v;
  };

  const boneOf = (joint: number): Clue | undefined => {
    const end = boneEnd(nodes, sources, joint);
    const bone = { ours: boneDirection(REST_JOINTS, joint), theirs: between(sources[joint], end) };
    return end >= 0 && vec3.length(localMean(carriers[joint], bone)) > 0 ? bone : undefined;
  };
  /** The parent's roll, carried along by the smallest turn that lays our bone on theirs. */
  const rollOf = (joint: number, bone: Clue, ours: ReadonlyVec3): Clue => ({
    ours,
    theirs(pose) {
      const parent = worldOf(PARENTS[joint], pose);
      return turned(ours, followedBy(parent, swing(turned(bone.ours, parent), bone.theirs(pose))));
    },
  });
  const hingeOf = (joint: number, bone: Clue, bendsTowards: ReadonlyVec3): Clue => {
    const roll = rollOf(joint, bone, vec3.cross([0, 0, 0], bone.ours, bendsTowards));
    const next = span(BONE_ENDS[joint], BONE_ENDS[BONE_ENDS[joint]]);
    return {
      ours: roll.ours,
      theirs(pose) {
        const axis = vec3.cross([0, 0, 0], bone.theirs(pose), next.theirs(pose));
        return vec3.scaleAndAdd(axis, axis, roll.theirs(pose), ROLL_WEIGHT);
      },
    };
  };
  /** A sole is mostly flat on the floor, and surely so while its ankle is the lower one. */
  const soleOf = (ankle: number): Clue => ({
    ours: UP,
    theirs(pose) {
      const [own, other] = [ankle, OPPOSITE_JOINTS[ankle]].map(
        (joint) => positionOf(pose, sources[joint])[1],
      );
      return [0, own <= other ? 1 : RAISED_WEIGHT, 0];
    },
  });

  const limbClues = (joint: number): [Clue, Clue] | undefined => {
    const name = JOINT_NAMES[joint];
    const side = name.startsWith('left') ? 'left' : 'right';
    if (name.endsWith('ankle')) {
      const toes = boneOf(joint) ?? follow(PARENTS[joint], FORWARD);
      return [soleOf(joint), toes];
    }
    const bone = AIMED.test(name) ? boneOf(joint) : undefined;
    if (!bone) return undefined;
    if (name.endsWith('hip')) return [bone, hingeOf(joint, bone, [0, 0, -1])];
    if (name.endsWith('shoulder')) return [bone, hingeOf(joint, bone, FORWARD)];
    const [index, pinky] = [JOINT[`${side}_index1`], JOINT[`${side}_pinky1`]];
    if (name.endsWith('wrist') && sources[index] >= 0 && sources[pinky] >= 0) {
      return [bone, span(pinky, index)];
    }
    return [bone, rollOf(joint, bone, name.endsWith('knee') ? LEFT : UP)];
  };
  const trunkClues = (joint: number): [Clue, Clue] => {
    if (joint !== JOINT.pelvis) return [follow(PARENTS[joint], LEFT), follow(PARENTS[joint], UP)];
    return [hips, { ours: UP, theirs: between(sources[JOINT.left_hip], sources[JOINT.head]) }];
  };

  JOINT_NAMES.forEach((name, joint) => {
    offsets[joint] = [0, 0, 0, 1];
    if (carriers[joint] < 0) return;
    const [first, second] = limbClues(joint) ?? trunkClues(joint);
    let [along, aside] = [first, second].map((clue) => localMean(carriers[joint], clue));
    if (/spine|neck|head/.test(name)) along = snapped(along);
    if (/pelvis|elbow|knee/.test(name)) aside = snapped(aside);
    if (/spine|head/.test(name)) aside = keptNear(aside);
    const aimed = swing(first.ours, along);
    offsets[joint] = followedBy(aimed, twist(along, turned(second.ours, aimed), aside));
  });
  return offsets;
}
