import {
  axisAngleToQuat,
  createMotion,
  JOINT,
  plantFeet,
  REST_JOINTS,
  standInPlace,
  worldPose,
} from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';

function standing(bend) {
  const motion = createMotion(1, 30);
  axisAngleToQuat(motion.rotations, JOINT.spine1 * 4, bend, 0);
  standInPlace(motion);
  const { positions } = worldPose(motion, 0);
  return (joint) => positions.subarray(3 * joint, 3 * joint + 3);
}

test('however the trunk bends, the feet keep their place on the floor, and the knees point forward', () => {
  const upright = standing([0, 0, 0]);
  const angle = fc.double({ min: -1.5, max: 1.5, noNaN: true });
  fc.assert(
    fc.property(fc.tuple(angle, angle, angle), (bend) => {
      const at = standing(bend);
      for (const foot of [JOINT.left_foot, JOINT.right_foot]) {
        expectClose(at(foot), upright(foot), 1e-4);
        expectClose([at(foot)[1]], [REST_JOINTS[foot][1]], 1e-4);
      }
      expect(at(JOINT.left_knee)[2]).toBeGreaterThan(
        (at(JOINT.left_hip)[2] + at(JOINT.left_ankle)[2]) / 2,
      );
    }),
    { seed: 1 },
  );
});

test('the hips draw back from a bow, and away from a lean to the side', () => {
  expect(standing([0.4, 0, 0])(JOINT.pelvis)[2]).toBeLessThan(-0.02);
  expect(standing([0, 0, 0.4])(JOINT.pelvis)[0]).toBeGreaterThan(0.02);
});

test('a pelvis beyond the reach of the legs is refused', () => {
  const motion = createMotion(2, 30);
  motion.pelvis[3] = 2;
  expect(() => plantFeet(motion)).toThrow('At frame 1');
});
