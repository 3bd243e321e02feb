import { vec3 } from 'gl-matrix';
import { hasLimbsLike, legLength } from '../bones.js';
import { JOINT, JOINT_COUNT, JOINT_NAMES, PARENTS } from '../joints.js';
import { createMotion, type Motion, POSE_SIZE } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import { positionOf, restPose, type RigClip, toWorld } from './rig.js';

/** Degrees. It leaves room for SMPL-X's other body shapes, and a strict T-pose is 16° from ours. */
const LIMB_SLACK = 10;

/** The motion exactly as it was written, when the clip is on one rig of the kind that we write. */
export function copyFromOurRig(clip: RigClip): Motion | undefined {
  const { nodes } = clip;
  const names = nodes.map((node) => node.name);
  const sources = JOINT_NAMES.map((name) => names.indexOf(name));
  if (sources.some((node) => node < 0 || names.lastIndexOf(names[node]) !== node)) return undefined;
  const local = restPose(nodes);
  const rest = toWorld(nodes, local);
  const isOurs = sources.every(
    (node, joint) =>
      (joint === 0 || nodes[node].parent === sources[PARENTS[joint]]) &&
      Math.abs(rest.rotations[node * 4 + 3]) > 1 - 1e-9,
  );
  const position = (joint: number): vec3 => positionOf(rest, sources[joint]);
  if (!isOurs || !hasLimbsLike(REST_JOINTS, position, LIMB_SLACK)) return undefined;
  const legs = legLength(position);
  const scale = legLength((joint) => REST_JOINTS[joint]) / legs;
  const isOnFloor = Math.abs(positionOf(rest, sources[JOINT.left_foot])[1]) < 0.1 * legs;
  // BVH may rest the pelvis at the origin, and give its whole position in every frame.
  const hasOurBones = sources.every((node, joint) => {
    const theirs = vec3.subtract([0, 0, 0], positionOf(rest, node), positionOf(rest, sources[0]));
    return (
      vec3.distance(vec3.scaleAndAdd(theirs, REST_JOINTS[0], theirs, scale), REST_JOINTS[joint]) <
      1e-3
    );
  });
  if (!isOnFloor && !hasOurBones) return undefined;

  const origin = isOnFloor
    ? positionOf(rest, sources[0])
    : REST_JOINTS[0].map((value) => value / scale);
  const motion = createMotion(clip.frames, clip.fps);
  // Whatever the pelvis hangs from may move too, so the pelvis alone is taken in the world.
  const upToPelvis = nodes.slice(0, sources[0] + 1);
  const world = restPose(nodes);
  for (let frame = 0; frame < clip.frames; frame++) {
    clip.sample(frame, local);
    toWorld(upToPelvis, local, world);
    for (let joint = 0; joint < JOINT_COUNT; joint++) {
      const { rotations } = joint === 0 ? world : local;
      for (let c = 0; c < 4; c++) {
        motion.rotations[frame * POSE_SIZE + joint * 4 + c] = rotations[sources[joint] * 4 + c];
      }
    }
    for (let c = 0; c < 3; c++) {
      motion.pelvis[frame * 3 + c] += scale * (world.translations[sources[0] * 3 + c] - origin[c]);
    }
  }
  return motion;
}
