// What is worked out once about an avatar: which bones follow which joints, and how they lie at rest.
import { quat, type ReadonlyQuat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { BONE_ENDS, boneDirection, hasLimbsLike, legLength, swing } from '../bones.js';
import { humanoidOf } from '../files/vrm-humanoid.js';
import { JOINT, JOINT_NAMES, PARENTS } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import { alignRestPoses } from '../retarget/align.js';
import { COLLAR_FALL } from '../retarget/collars.js';
import { isMapFor, type JointMap } from '../retarget/joint-map.js';
import { placeJoints } from '../retarget/names.js';
import { pathTo, restPose, type RigPose, toWorld, turnPose } from '../retarget/rig.js';
import { line, usualUp } from '../retarget/stance.js';
import { cosDegrees, followedBy, inverse, UP } from '../retarget/turns.js';
import type { Json } from './avatar-json.js';
import type { SceneNode } from './scene-nodes.js';

export interface Bone {
  node: SceneNode;
  /** The joint that the bone is, and the one whose rotation it takes: a later one, if it stands in for that too. */
  joint: number;
  follows: number;
  /** The nearest bone above it, or -1. */
  parent: number;
  /** From that bone, in the world at rest. */
  offset: ReadonlyVec3;
  /** The world rotation that takes it from the avatar's rest pose to ours. */
  toOurRest: ReadonlyQuat;
}

export interface Armature {
  /** The hips first, and each after its parent. */
  bones: Bone[];
  /** [55] each joint's bone, or -1. */
  boneOf: number[];
  /** The axis along which it stands at rest. */
  up: ReadonlyVec3;
  /** Its legs against ours. */
  scale: number;
  /** Whether it is our skeleton in other proportions, which takes our rotations as they are. */
  isOurs: boolean;
}

const LIMB_JOINTS = /_(hip|knee|ankle|shoulder|elbow|wrist)$/;
const SPINE = [JOINT.spine1, JOINT.spine2, JOINT.spine3];
/** Past this ratio between a node's scales, the limbs below it would point over 3 degrees astray. */
const MAX_STRETCH = 1.1;
const RADIANS = Math.PI / 180;
/** An arm that is this far below ours at rest has let its collar all the way down. */
const ARM_FALL = 35 * RADIANS;

export function armatureOf(file: Json, nodes: readonly SceneNode[], map?: JointMap): Armature {
  const sources = findBones(file, nodes, map);
  checkBones(nodes, sources);
  const position = (joint: number): vec3 => nodes[sources[joint]].position;
  const isOurs = hasOurRestPose(nodes, sources);
  const rest = toWorld(nodes, restPose(nodes));
  const up = upOf(rest, sources);
  const upright = swing(up, UP);
  turnPose(rest, upright);
  const aligned = isOurs
    ? JOINT_NAMES.map(() => quat.create())
    : alignRestPoses(nodes, rest, sources);
  if (!isOurs) lowerCollars(aligned);

  const driven = [...new Set(sources)].filter((node) => node >= 0).sort((a, b) => a - b);
  // A node may span several of our spine's joints. It is the first of them.
  const joints = driven.map((node) => sources.indexOf(node));
  const top = joints.findLast((joint) => SPINE.includes(joint));
  const bones = driven.map((node, bone): Bone => {
    const above = pathTo(nodes, nodes[node].parent).findLast((one) => driven.includes(one)) ?? node;
    const joint = joints[bone];
    // The chest carries the shoulders, so it turns as our topmost does.
    const follows = joint === top ? JOINT.spine3 : joint;
    return {
      node: nodes[node],
      joint,
      follows,
      parent: above === node ? -1 : driven.indexOf(above),
      offset: vec3.subtract([], nodes[node].position, nodes[above].position),
      toOurRest: followedBy(upright, inverse(aligned[follows])),
    };
  });
  return {
    bones,
    boneOf: JOINT_NAMES.map((_, joint) => joints.indexOf(joint)),
    scale: legLength(position) / legLength((joint) => REST_JOINTS[joint]),
    up,
    isOurs,
  };
}

/** Each joint's place in `nodes`, or -1. A VRM says which bone is which; other files only name them. */
function findBones(file: Json, nodes: readonly SceneNode[], map?: JointMap): number[] {
  const humanoid = humanoidOf(file);
  if (humanoid?.version === 'vrma') {
    throw new Error('This is a VRM animation, which has no body; give an avatar, as .vrm or .glb.');
  }
  // One map may go to every skeleton of a job, and be meant for another.
  const names = nodes.map(({ name }) => name);
  const own = map && isMapFor(names, map) ? map : undefined;
  const declared = humanoid?.nodes.map((node) => nodes.findIndex(({ index }) => index === node));
  const sources = placeJoints(nodes, own, declared);
  // Placed by height, two of our joints may fall on one of three bones and leave another stiff.
  const trunk = pathTo(nodes, sources[JOINT.spine3]);
  const spine = trunk.slice(trunk.indexOf(sources[0]) + 1);
  const isGiven = declared || SPINE.some((joint) => own && JOINT_NAMES[joint] in own);
  if (spine.length === SPINE.length && !isGiven)
    SPINE.forEach((joint, i) => (sources[joint] = spine[i]));
  return sources;
}

function upOf(rest: RigPose, sources: readonly number[]): vec3 {
  const up = usualUp([rest], sources);
  const stands = (['left_ankle', 'left_hip'] as const).every(
    (from) => vec3.dot(line(rest, sources, from, 'head'), up) > cosDegrees(45),
  );
  if (stands) return up;
  throw new Error('The avatar does not stand at rest; export it in a T-pose or an A-pose.');
}

function checkBones(nodes: readonly SceneNode[], sources: readonly number[]): void {
  const needed = JOINT_NAMES.filter(
    (name) => /^(pelvis|head)$/.test(name) || LIMB_JOINTS.test(name),
  );
  const quoted = (node: number): string => JSON.stringify(nodes[node].name);
  JOINT_NAMES.forEach((name, joint) => {
    if (joint === 0 || sources[joint] < 0) return;
    if (SPINE.includes(joint) && sources[joint] === sources[0]) return;
    const path = pathTo(nodes, nodes[sources[joint]].parent);
    const above = /knee|ankle|elbow|wrist/.test(name) ? sources[PARENTS[joint]] : sources[0];
    if (!path.includes(above)) {
      throw new Error(
        `The bone ${quoted(sources[joint])} does not hang from ${quoted(above)}; export the rig as one chain of bones, without its controls.`,
      );
    }
  });
  for (const name of needed) {
    const [node, end] = [sources[JOINT[name]], sources[BONE_ENDS[JOINT[name]]]];
    const warped = pathTo(nodes, nodes[node].parent).find((above) => {
      const scales = [...nodes[above].stretch];
      return !(Math.max(...scales) < MAX_STRETCH * Math.min(...scales));
    });
    if (warped !== undefined) {
      throw new Error(
        `The node ${quoted(warped)} is stretched or mirrored; apply its scale before exporting.`,
      );
    }
    if (!/hip|knee|shoulder|elbow/.test(name)) continue;
    const length = vec3.distance(nodes[node].position, nodes[end].position);
    if (!(length > 1e-9 && length < 1e9) || sources.indexOf(node) !== sources.lastIndexOf(node))
      throw new Error(`The bone ${quoted(node)} is not a limb; check the rig and export it again.`);
  }
}

/** All 55 joints by our names, unrotated, with limbs that point within a degree of ours. */
function hasOurRestPose(nodes: readonly SceneNode[], sources: readonly number[]): boolean {
  const hasOurJoints = JOINT_NAMES.every((name, joint) => {
    const node = nodes[sources[joint]] as SceneNode | undefined;
    return node?.name === name && Math.abs(node.orientation[3]) >= 1 - 1e-6;
  });
  return hasOurJoints && hasLimbsLike(REST_JOINTS, (joint) => nodes[sources[joint]].position, 1);
}

/**
 * Our rest pose holds the arms out, which lifts the shoulders, and motion lets them down again. An
 * avatar in an A-pose has let them down already, and would slope twice as much.
 */
function lowerCollars(aligned: quat[]): void {
  for (const side of ['left', 'right'] as const) {
    const [collar, shoulder] = [JOINT[`${side}_collar`], JOINT[`${side}_shoulder`]];
    const ours = boneDirection(REST_JOINTS, shoulder);
    const theirs = vec3.transformQuat([], ours, aligned[shoulder]);
    const fall = Math.asin(ours[1]) - Math.atan2(theirs[1], Math.hypot(theirs[0], theirs[2]));
    const angle = COLLAR_FALL * Math.min(1, Math.max(0, fall / ARM_FALL));
    aligned[collar] = quat.rotateZ([], aligned[collar], side === 'left' ? -angle : angle);
  }
}
