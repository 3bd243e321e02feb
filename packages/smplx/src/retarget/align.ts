import { type quat, vec3 } from 'gl-matrix';
import { BONE_ENDS, boneDirection, direction, swing } from '../bones.js';
import { JOINT, JOINT_NAMES, PARENTS } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import { positionOf, type RigNode, type RigPose } from './rig.js';
import { followedBy, LEFT, turned, twist, UP } from './turns.js';

/** Bones that point the same way on any body in the same pose. */
export const AIMED = /hip|knee|shoulder|elbow|wrist|index|middle|ring|pinky|thumb/;

/** The node at which a joint's bone ends, or -1. Without a joint of ours, a lone child will do. */
export function boneEnd(
  nodes: readonly RigNode[],
  sources: readonly number[],
  joint: number,
): number {
  const end = sources[BONE_ENDS[joint]] ?? -1;
  if (end >= 0) return end;
  const children = [...nodes.keys()].filter((child) => nodes[child].parent === sources[joint]);
  return children.length === 1 && !sources.includes(children[0]) ? children[0] : -1;
}

/**
 * The world rotation of each of our joints that puts our body in the source's rest pose.
 *
 * Limbs and fingers are aimed along the source's. The trunk, collars and head are not: where a
 * rig puts those joints is its maker's habit, and both bodies stand at ease there already.
 */
export function alignRestPoses(
  nodes: readonly RigNode[],
  rest: RigPose,
  sources: readonly number[],
): quat[] {
  const theirs = (from: number, to: number): vec3 =>
    direction(positionOf(rest, sources[from]), positionOf(rest, sources[to]));
  const ours = (from: number, to: number): vec3 => direction(REST_JOINTS[from], REST_JOINTS[to]);

  const theirBone = (joint: number): vec3 | undefined => {
    const end = boneEnd(nodes, sources, joint);
    const bone =
      end < 0 ? undefined : direction(positionOf(rest, sources[joint]), positionOf(rest, end));
    return bone && vec3.length(bone) > 0 ? bone : undefined;
  };

  const heading = twist(UP, LEFT, theirs(JOINT.right_hip, JOINT.left_hip));
  const aligned: quat[] = [];
  JOINT_NAMES.forEach((name, joint) => {
    let rotation = joint === 0 ? heading : aligned[PARENTS[joint]];
    const bone = sources[joint] < 0 ? undefined : theirBone(joint);
    // A thumb of one bone is a capture system's marker, which sticks straight out of the hand.
    const isMarker = name.endsWith('thumb1') && sources[BONE_ENDS[joint]] < 0;
    if (name.endsWith('ankle')) {
      // Both soles lie flat on the floor, however high the ankles are: only the toes turn out.
      const foot = turned(boneDirection(REST_JOINTS, joint), heading);
      rotation = bone ? followedBy(heading, twist(UP, foot, bone)) : heading;
    } else if (bone && AIMED.test(name) && !isMarker) {
      rotation = followedBy(
        rotation,
        swing(turned(boneDirection(REST_JOINTS, joint), rotation), bone),
      );
    }
    if (bone && name.endsWith('wrist')) {
      // The line of the knuckles settles which way the palm faces.
      const side = name === 'left_wrist' ? 'left' : 'right';
      const [index, pinky] = [JOINT[`${side}_index1`], JOINT[`${side}_pinky1`]];
      if (sources[index] >= 0 && sources[pinky] >= 0) {
        const knuckles = turned(ours(pinky, index), rotation);
        rotation = followedBy(rotation, twist(bone, knuckles, theirs(pinky, index)));
      }
    }
    aligned.push(rotation);
  });
  return aligned;
}
