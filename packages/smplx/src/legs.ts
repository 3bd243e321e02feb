import { quat, vec3 } from 'gl-matrix';
import { JOINT } from './joints.js';
import { createWorldPose, worldPose } from './kinematics.js';
import { POSE_SIZE, type Motion } from './motion.js';
import { REST_JOINTS } from './rest-joints.js';

const LEGS = [
  [JOINT.left_hip, JOINT.left_knee, JOINT.left_ankle, JOINT.left_foot],
  [JOINT.right_hip, JOINT.right_knee, JOINT.right_ankle, JOINT.right_foot],
];
/** The share of its length to which a leg stretches: a locked knee would snap as it bends. */
const STRETCH = 0.997;
const TOE_OUT = 0.12;
const STANCE_WIDTH = 0.23;

/** Rough shares of the body's mass that move with each joint above the hips. */
const MASSES = [
  [JOINT.spine2, 0.17],
  [JOINT.spine3, 0.17],
  [JOINT.head, 0.08],
  [JOINT.left_elbow, 0.035],
  [JOINT.right_elbow, 0.035],
  [JOINT.left_wrist, 0.015],
  [JOINT.right_wrist, 0.015],
];
/** Metres from the middle of the feet beyond which the hips do not go to keep their balance. */
const FARTHEST_SHIFT = 0.1;

/**
 * Gives legs, in place, to a motion that has only an upper body. The hips draw back as the trunk
 * and arms reach out, so that the weight stays over the feet. Each frame stands alone.
 */
export function standInPlace(motion: Motion): void {
  const world = createWorldPose();
  for (let frame = 0; frame < motion.frames; frame++) {
    motion.pelvis.set(REST_JOINTS[JOINT.pelvis], frame * 3);
    const { positions } = worldPose(motion, frame, world);
    for (const axis of [0, 2]) {
      let lean = 0;
      for (const [joint, mass] of MASSES) {
        lean += mass * (positions[joint * 3 + axis] - REST_JOINTS[joint][axis]);
      }
      motion.pelvis[frame * 3 + axis] -= FARTHEST_SHIFT * Math.tanh(lean / FARTHEST_SHIFT);
    }
  }
  plantFeet(motion);
}

/** Solves both legs, in place, so that the feet stand flat at the origin. It sets the pelvis's height. */
export function plantFeet(motion: Motion): void {
  const world = createWorldPose();
  for (let frame = 0; frame < motion.frames; frame++) {
    worldPose(motion, frame, world);
    const local = (joint: number): quat =>
      motion.rotations.subarray(frame * POSE_SIZE + joint * 4).subarray(0, 4);
    const legs = LEGS.map(([hip, knee, ankle, foot]) => {
      const side = Math.sign(REST_JOINTS[ankle][0]);
      const [thigh, shin] = [bone(hip, knee), bone(knee, ankle)];
      const spot = [(side * STANCE_WIDTH) / 2, REST_JOINTS[ankle][1], REST_JOINTS[ankle][2]];
      const reach = vec3.sub([], spot, world.positions.subarray(hip * 3, hip * 3 + 3));
      const longest = STRETCH * (vec3.length(thigh) + vec3.length(shin));
      const drop = -reach[1] - Math.sqrt(longest ** 2 - reach[0] ** 2 - reach[2] ** 2);
      if (Number.isNaN(drop)) {
        throw new Error(
          `At frame ${frame} the legs cannot reach the origin; move the pelvis nearer.`,
        );
      }
      return { hip, knee, ankle, foot, side, thigh, shin, reach, drop };
    });
    // The pelvis settles onto the straighter leg, and passes smoothly from one to the other.
    const drop = (legs[0].drop + legs[1].drop + Math.hypot(legs[0].drop - legs[1].drop, 0.002)) / 2;
    motion.pelvis[frame * 3 + 1] -= drop;

    for (const { hip, knee, ankle, foot, side, thigh, shin, reach } of legs) {
      reach[1] += drop;
      const heading = quat.setAxisAngle([], [0, 1, 0], side * TOE_OUT);
      quat.setAxisAngle(local(knee), [1, 0, 0], kneeAngle(thigh, shin, vec3.length(reach)));
      const leg = vec3.add([], thigh, vec3.transformQuat([], shin, local(knee)));
      vec3.normalize(leg, vec3.transformQuat(leg, leg, heading));
      const thighTurn = quat.mul([], quat.rotationTo([], leg, vec3.normalize([], reach)), heading);
      quat.mul(local(hip), quat.invert([], local(JOINT.pelvis)), thighTurn);
      quat.mul(local(ankle), quat.invert([], quat.mul([], thighTurn, local(knee))), heading);
      quat.identity(local(foot));
    }
  }
}

const bone = (from: number, to: number): vec3 =>
  vec3.sub([], [...REST_JOINTS[to]], [...REST_JOINTS[from]]);

/** The bend about +X that puts the ankle `distance` from the hip, by the law of cosines. */
function kneeAngle(thigh: vec3, shin: vec3, distance: number): number {
  const [upper, lower] = [thigh, shin].map((v) => Math.hypot(v[1], v[2]));
  const inPlane = distance ** 2 - (thigh[0] + shin[0]) ** 2;
  const bend = Math.acos(Math.min(1, (inPlane - upper ** 2 - lower ** 2) / (2 * upper * lower)));
  return bend - Math.atan2(-shin[2], -shin[1]) + Math.atan2(-thigh[2], -thigh[1]);
}

const FEET = [JOINT.left_ankle, JOINT.right_ankle, JOINT.left_foot, JOINT.right_foot];

/** Moves the pelvis, in place, to wherever the legs put it when the feet are on the floor about the origin. */
export function standOnFeet(motion: Motion): void {
  const world = createWorldPose();
  for (let frame = 0; frame < motion.frames; frame++) {
    const { positions } = worldPose(motion, frame, world);
    for (let axis = 0; axis < 3; axis++) {
      const offsets = FEET.map((joint) => positions[joint * 3 + axis] - REST_JOINTS[joint][axis]);
      const mean = offsets.reduce((sum, offset) => sum + offset) / FEET.length;
      motion.pelvis[frame * 3 + axis] -= axis === 1 ? Math.min(...offsets) : mean;
    }
  }
}
