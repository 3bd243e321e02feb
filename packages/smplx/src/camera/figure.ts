import { quat, vec3, type ReadonlyQuat, type ReadonlyVec3 } from 'gl-matrix';
import { boneDirection, swing } from '../bones.js';
import { PARENTS } from '../joints.js';
import { createMotion } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';

/** One pose, set a joint at a time from the pelvis outwards. A joint that is left alone goes with its parent. */
export class Figure {
  /** [55, 4] */
  readonly rotations = createMotion(1, 1).rotations;

  local(joint: number): quat {
    return this.rotations.subarray(4 * joint, 4 * joint + 4);
  }

  world(joint: number): quat {
    return joint < 0 ? [0, 0, 0, 1] : quat.mul([], this.world(PARENTS[joint]), this.local(joint));
  }

  /** From the pelvis. */
  position(joint: number): vec3 {
    const parent = PARENTS[joint];
    if (parent < 0) return [0, 0, 0];
    const bone = vec3.sub([], REST_JOINTS[joint], REST_JOINTS[parent]);
    return vec3.add(
      bone,
      this.position(parent),
      vec3.transformQuat(bone, bone, this.world(parent)),
    );
  }

  turn(joint: number, world: ReadonlyQuat | undefined): void {
    if (!world) return;
    const local = quat.mul([], quat.invert([], this.world(PARENTS[joint])), world);
    quat.normalize(this.local(joint), local);
  }

  /** Points a joint's bone, by the smallest turn from rest or from where it points now. */
  aim(joint: number, direction: ReadonlyVec3 | undefined, from: 'rest' | 'now'): void {
    if (!direction) return;
    const start = this.world(from === 'rest' ? PARENTS[joint] : joint);
    const bone = vec3.transformQuat([], boneDirection(REST_JOINTS, joint), start);
    this.turn(joint, quat.mul([], swing(vec3.normalize(bone, bone), direction), start));
  }
}
