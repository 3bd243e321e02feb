// Linear skinning pinches a limb that rolls at one place, so the roll is spread along it.
import { quat, type ReadonlyQuat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { direction } from '../bones.js';
import { JOINT, PARENTS } from '../joints.js';
import { relativeQuat } from '../rotations.js';
import type { Armature } from './armature.js';
import { dig } from './avatar-json.js';
import type { SceneNode } from './scene-nodes.js';

/** A bone, the next one along its limb, and the way from one to the other in the world at rest. */
interface Segment {
  bone: number;
  next: number;
  axis: ReadonlyVec3;
}

/** A node whose `extras.twist` gives the shares that it takes of its bone's roll, and of the next one's. */
export interface Twist extends Segment {
  node: SceneNode;
  shares: { own: number; next: number };
}

function segmentAt({ bones, boneOf }: Armature, bone: number): Segment | undefined {
  const next = boneOf[PARENTS.indexOf(bones[bone].joint)] ?? -1;
  if (next < 0) return undefined;
  return { bone, next, axis: direction(bones[bone].node.position, bones[next].node.position) };
}

export function twistsOf(armature: Armature, nodes: readonly SceneNode[]): Twist[] {
  return nodes.flatMap((node) => {
    const { own, next } = dig(node.json, 'extras', 'twist');
    if (typeof own !== 'number' || typeof next !== 'number' || node.json.children) return [];
    const bone = armature.bones.findIndex((one) => one.node === nodes[node.parent]);
    const isFree = bone >= 0 && !armature.bones.some((one) => one.node === node);
    const segment = isFree ? segmentAt(armature, bone) : undefined;
    return segment ? { ...segment, node, shares: { own, next } } : [];
  });
}

/** The forearms that have no twist node, and so have to roll themselves. */
export function bareForearms(armature: Armature, twists: readonly Twist[]): Segment[] {
  if (armature.isOurs) return [];
  return [JOINT.left_elbow, JOINT.right_elbow]
    .map((elbow) => armature.boneOf[elbow])
    .filter((bone) => !twists.some((twist) => twist.bone === bone))
    .flatMap((bone) => segmentAt(armature, bone) ?? []);
}

/** The angle by which `q` turns about `axis`, apart from its swing. */
function rollOf(q: ReadonlyQuat, axis: ReadonlyVec3): number {
  const along = vec3.dot(q, axis);
  return 2 * Math.atan2(q[3] < 0 ? -along : along, Math.abs(q[3]));
}

/** `bends` holds each bone's turn from rest against its parent's, in the world's axes. */
export function twistBend(out: quat, { bone, next, axis, shares }: Twist, bends: quat[]): quat {
  const angle = shares.own * rollOf(bends[bone], axis) + shares.next * rollOf(bends[next], axis);
  return quat.setAxisAngle(out, axis, angle);
}

const step = new Float64Array(4);

/** Gives a forearm half of its hand's roll, which moves no joint. `turns` are from rest, in the world. */
export function shareRoll({ bone, next, axis }: Segment, turns: quat[]): void {
  relativeQuat(step, 0, turns[bone], 0, turns[next], 0);
  const roll = rollOf(step, axis);
  // The share fades toward half a turn, where the roll changes sign and the arm would flip.
  quat.setAxisAngle(step, axis, (roll / 2) * (1 - (roll / Math.PI) ** 4));
  quat.multiply(turns[bone], turns[bone], step);
}
