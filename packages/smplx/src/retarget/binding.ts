import { type quat, vec3 } from 'gl-matrix';
import { BONE_ENDS, legLength, swing } from '../bones.js';
import { JOINT, JOINT_NAMES } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import { AIMED, alignRestPoses } from './align.js';
import { calibrate } from './calibrate.js';
import type { MapOptions } from './joint-map.js';
import { placeClipJoints } from './names.js';
import {
  pathTo,
  positionOf,
  restPose,
  type RigClip,
  type RigPose,
  rotationOf,
  surveyPoses,
  toWorld,
  turnPose,
} from './rig.js';
import { line, standingAxis, usualUp } from './stance.js';
import { followedBy, inverse, UP } from './turns.js';

/** How our joints follow the nodes of one clip. */
export interface Binding {
  /** [55] the node at each joint, or -1. */
  sources: number[];
  /** [55] the node that turns each joint: its own, or the last twist bone of an upper arm or thigh. */
  carriers: number[];
  /** [55] our joint's world rotation is its carrier's times this. */
  offsets: quat[];
  /** The joints whose bone must point at the source's next joint. */
  aimed: boolean[];
  /** From the clip's world to ours, where they differ. */
  turn?: quat;
  /** Metres to the clip's unit, by the length of the legs. */
  scale: number;
  /** [55] our world rotations in the source's rest pose, if that is a standing one. */
  aligned?: quat[];
  /** The height of the floor under our feet, if the file says where it is. */
  floor?: number;
}

export function bindRig(clip: RigClip, options: MapOptions): Binding {
  const { nodes, humanoid } = clip;
  const sources = placeClipJoints(clip, options);
  const carriers = sources.map((node, joint) => {
    if (!/_(hip|shoulder)$/.test(JOINT_NAMES[joint])) return node;
    const last = nodes[sources[BONE_ENDS[joint]]].parent;
    return pathTo(nodes, last).includes(node) ? last : node;
  });
  const aimed = JOINT_NAMES.map(
    (name, joint) => AIMED.test(name) && sources[joint] >= 0 && sources[BONE_ENDS[joint]] >= 0,
  );

  const rest = toWorld(nodes, restPose(nodes));
  const restUp = standingAxis(rest, sources);
  const isUpright = restUp?.[1] === 1;
  const poses = isUpright ? [] : surveyPoses(clip);
  const scale = measureScale(restUp ? rest : (poses[0] ?? rest), sources);
  const up = clip.isYUp ? UP : usualUp(poses, sources);
  let turn = up[1] === 1 ? undefined : swing(up, UP);

  if (!restUp) {
    for (const pose of poses) if (turn) turnPose(pose, turn);
    const offsets = calibrate(nodes, poses, sources, carriers);
    return { sources, carriers, offsets, aimed, turn, scale };
  }

  if (!isUpright) turnPose(rest, swing(restUp, UP));
  const aligned = alignRestPoses(nodes, rest, sources);
  const offsets = aligned.map((rotation, joint) =>
    carriers[joint] < 0
      ? rotation
      : followedBy(rotation, inverse(rotationOf(rest, carriers[joint]))),
  );
  let floor: number | undefined;
  if (humanoid && isUpright) {
    // VRM 0.x faces -Z.
    if (line(rest, sources, 'right_hip', 'left_hip')[0] < 0) turn = [0, 1, 0, 0];
    floor = declaredFloor(rest, sources, scale);
  }
  return { sources, carriers, offsets, aimed, turn, scale, aligned, floor };
}

function measureScale(pose: RigPose, sources: readonly number[]): number {
  const position = (joint: number): vec3 => positionOf(pose, sources[joint]);
  for (const side of ['left', 'right'] as const) {
    for (const part of ['hip', 'knee', 'shoulder', 'elbow'] as const) {
      const joint = JOINT[`${side}_${part}`];
      if (vec3.distance(position(joint), position(BONE_ENDS[joint])) > 0) continue;
      throw new Error(
        `The skeleton's bone from ${JOINT_NAMES[joint]} to ${JOINT_NAMES[BONE_ENDS[joint]]} has no length; check its offsets, or place these joints with a JSON map (--map).`,
      );
    }
  }
  return legLength((joint) => REST_JOINTS[joint]) / legLength(position);
}

/** A VRM's soles are on the floor at rest, unless its exporter has left the hips at the origin. */
function declaredFloor(
  rest: RigPose,
  sources: readonly number[],
  scale: number,
): number | undefined {
  const [left, right] = [JOINT.left_ankle, JOINT.right_ankle].map(
    (joint) => positionOf(rest, sources[joint])[1],
  );
  const ankles = (scale * (left + right)) / 2;
  return ankles >= 0 ? ankles - REST_JOINTS[JOINT.left_ankle][1] : undefined;
}
