import { quat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { BONE_ENDS, boneDirection, swing } from '../bones.js';
import { JOINT_NAMES, PARENTS, type RestJoints } from '../joints.js';
import { REST_JOINTS } from '../rest-joints.js';
import { COLLAR_FALL } from '../retarget/collars.js';
import { followedBy, FORWARD, turned } from '../retarget/turns.js';

/** Our body in the pose that VRM calls its T-pose. */
export interface TPose {
  /** [55] world rotations. */
  rotations: quat[];
  joints: RestJoints;
}

/** Shoulders let down, arms and fingers level along X, and thumbs level at 45° to the front. */
export function vrmTPose(): TPose {
  const rotations: quat[] = [];
  const joints: [number, number, number][] = [];
  JOINT_NAMES.forEach((name, joint) => {
    const parent = PARENTS[joint];
    const outwards = name.startsWith('left') ? 1 : -1;
    const inherited: quat = rotations[parent] ?? [0, 0, 0, 1];
    const aim = (from: quat, target: ReadonlyVec3): quat =>
      BONE_ENDS[joint] < 0
        ? from
        : followedBy(from, swing(turned(boneDirection(REST_JOINTS, joint), from), target));

    if (name.endsWith('collar')) {
      rotations.push(quat.setAxisAngle([0, 0, 0, 1], FORWARD, -outwards * COLLAR_FALL));
    } else if (name.endsWith('shoulder')) {
      rotations.push(aim([0, 0, 0, 1], [outwards, 0, 0]));
    } else if (/elbow|wrist|index|middle|ring|pinky/.test(name)) {
      rotations.push(aim(inherited, [outwards, 0, 0]));
    } else if (name.includes('thumb')) {
      rotations.push(aim(inherited, [outwards * Math.SQRT1_2, 0, Math.SQRT1_2]));
    } else {
      rotations.push(inherited);
    }

    const bone = vec3.subtract([0, 0, 0], REST_JOINTS[joint], REST_JOINTS[parent] ?? [0, 0, 0]);
    const [x, y, z] = vec3.add(bone, joints[parent] ?? [0, 0, 0], turned(bone, inherited));
    joints.push([x, y, z]);
  });
  return { rotations, joints };
}
