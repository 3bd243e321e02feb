import {
  axisAngleToQuat,
  createMotion,
  JOINT,
  plantFeet,
  REST_JOINTS,
  worldPose,
} from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Dice } from '../starter/dice.js';
import { liveliness, soundness } from '../starter/measure.js';
import { createPose, DEGREE } from '../starter/motion/pose.js';
import { addPostures } from '../starter/motion/postures.js';
import { stand, Track } from '../starter/motion/track.js';
import { findCues } from '../starter/speech/cues.js';

const turn = (motion, frame, joint, vector) =>
  axisAngleToQuat(motion.rotations, (frame * 55 + joint) * 4, vector, 0);

test('feet stay on their spots wherever the pelvis sways', () => {
  const small = (limit) => fc.double({ min: -limit, max: limit, noNaN: true });
  const property = fc.property(
    small(0.05),
    small(0.05),
    small(0.1),
    small(0.1),
    (x, z, roll, yaw) => {
      const motion = createMotion(1, 30);
      motion.pelvis.set([x, 0.96, z]);
      turn(motion, 0, JOINT.pelvis, [0, yaw, roll]);
      plantFeet(motion);
      const ankle = worldPose(motion, 0)
        .positions.subarray(JOINT.left_ankle * 3)
        .subarray(0, 3);
      expectClose(ankle, [0.115, ...REST_JOINTS[JOINT.left_ankle].slice(1)], 2e-3);
    },
  );
  fc.assert(property, { seed: 1 });
});

test('an action fades in over an unfinished fade', () => {
  const track = new Track([0]);
  track.play(0, 2, () => createPose().fill(8));
  track.play(0.5, 1, stand);
  const poses = Array.from({ length: 60 }, createPose);
  track.addTo(poses);
  // At 1 s both fades are half done.
  expect([poses[0][0], poses[30][0], poses[45][0], poses[30][3]]).toEqual([0, 2, 0, 0]);
});

test('two people mostly hold mirrored postures, and every posture comes up', () => {
  const people = [0, 1].map(() => Array.from({ length: 9000 }, createPose));
  addPostures(people, new Dice(1));
  const name = (pose, side) =>
    [1, 2].map((axis) => Math.round((side * 3 * pose[JOINT.spine1 * 3 + axis]) / DEGREE)).join();
  const names = people[0].map((pose) => name(pose, 1));
  const shared = names.filter((own, frame) => own === name(people[1][frame], -1));
  expect(shared.length / names.length).toBeGreaterThan(0.5);
  expect(shared.length / names.length).toBeLessThan(0.9);
  expect(shared).toEqual(expect.arrayContaining(['0,0', '15,0', '-15,0', '0,7', '0,-7']));
});

test('accents are the loud or high syllables, and a pause ends a phrase', () => {
  // Syllables of 0.2 s, four a second, with one left out at 3.5 s.
  const [loud, high, missing] = [6, 10, 14];
  const samples = Float32Array.from({ length: 120_000 }, (_, i) => {
    const [syllable, time] = [Math.floor(i / 6000), (i % 6000) / 24_000];
    if (syllable < 2 || syllable === missing || time > 0.2) return 0;
    const pitch = syllable === high ? 220 : 130;
    let sum = 0;
    for (let k = 1; k * pitch < 3000; k++) sum += Math.sin(2 * Math.PI * k * pitch * time) / k;
    const envelope = Math.min(1, time / 0.02, (0.2 - time) / 0.02);
    return (syllable === loud ? 0.3 : 0.1) * envelope * sum;
  });
  const { accents, phrases } = findCues({ samples, speech: [{ start: 0, end: 5 }] });
  expect(accents.map((time) => Math.floor(time * 4))).toEqual([loud, high]);
  expect(phrases).toHaveLength(2);
});

test('the measures give what a steady turn and a jitter should', () => {
  const motion = createMotion(181, 30);
  // One of six joints turns at 60 deg/s for three seconds, then at 6.
  for (let frame = 0; frame <= 180; frame++) {
    const degrees = frame <= 90 ? 2 * frame : 180 + 0.2 * (frame - 90);
    turn(motion, frame, JOINT.left_wrist, [(degrees * Math.PI) / 180, 0, 0]);
  }
  const steady = liveliness(motion, [{ start: 0, end: 3 }]);
  expectClose([steady.talking, steady.listening, steady.stillest], [10, 1, 6 / 11], 1e-3);
  expect(steady.roughness).toBeLessThan(0.02);
  for (let frame = 0; frame <= 180; frame++)
    turn(motion, frame, JOINT.left_wrist, [0.01 * (frame % 2), 0, 0]);
  expect(liveliness(motion, []).roughness).toBeCloseTo(2, 3);
});

test('the measures notice a sliding foot and a hand in the chest', () => {
  const motion = createMotion(2, 30);
  expect(soundness(motion).handClearance).toBeGreaterThan(3);
  motion.pelvis[3] += 0.1;
  turn(motion, 1, JOINT.left_shoulder, [0, 0, -1.2]);
  turn(motion, 1, JOINT.left_elbow, [0, 0, -1.9]);
  const { footDrift, handClearance } = soundness(motion);
  expect(footDrift).toBeCloseTo(0.05, 5);
  expect(handClearance).toBeLessThan(1);
});
