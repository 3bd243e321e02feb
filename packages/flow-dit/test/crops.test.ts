import { Random } from '@dyad/core-tensor';
import { armDynamism, batchDrawer, bodyTrack, headAngles, trainFlow } from '@dyad/flow-dit';
import { createMotion, JOINT } from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import fc from 'fast-check';
import { quat } from 'gl-matrix';
import { expect, test } from 'vitest';
import { poseBody } from '../src/body.js';
import { splice } from '../src/crops.js';
import { fitThresholds, toLevels } from '../src/dynamism.js';
import { trackOf } from '../src/tracks.js';
import {
  device,
  examplesOf,
  FPS,
  mean,
  performer,
  tinyConfig,
  TRAINING,
  twoOf,
  USUAL,
  wander,
} from './planted.js';

const converse = twoOf((random) =>
  performer({ voice: wander(random), elbow: wander(random), head: wander(random) }),
);

test('features hold 43 joints, and give them back', () => {
  const random = new Random(0);
  const motion = createMotion(3, 30);
  for (let at = 0; at < motion.rotations.length; at += 4) {
    quat.normalize(motion.rotations.subarray(at), [
      random.normal(),
      random.normal(),
      random.normal(),
      random.normal(),
    ]);
  }
  const back = createMotion(3, 30);
  poseBody(back, bodyTrack(motion));
  const lost = [...Array(55).keys()].filter(
    (joint) =>
      Math.abs(
        quat.dot(...[motion, back].map(({ rotations }) => rotations.subarray(4 * (55 + joint)))),
      ) < 0.9999,
  );
  expect(lost).toEqual([0, 1, 2, 4, 5, 7, 8, 10, 11, 22, 23, 24]);
});

test("the head's angles are those that turned it", () => {
  const degrees = fc.integer({ min: -80, max: 80 });
  fc.assert(
    fc.property(degrees, degrees, degrees, (pitch, yaw, roll) => {
      const motion = createMotion(1, 30);
      const turn = (joint, angles) =>
        quat.fromEuler(motion.rotations.subarray(4 * joint), ...angles);
      turn(JOINT.spine2, [0, yaw, 0]);
      turn(JOINT.neck, [pitch, 0, 0]);
      turn(JOINT.head, [0, 0, roll]);
      expectClose(
        headAngles(motion).values,
        [pitch, yaw, roll].map((x) => (x * Math.PI) / 180),
        1e-4,
      );
    }),
    { seed: 1 },
  );
});

test("an arm's dynamism is its speed, past a half turn and around lost frames", () => {
  // One of the 18 axes turns at 0.9 rad/s.
  const { motion } = performer({ elbow: (time) => 1.8 * time });
  motion.valid = new Uint8Array(motion.frames).fill(1).fill(0, 100, 110);
  const { values } = armDynamism(motion, { fps: FPS, dynamism: { smoothing: 0, span: 2 } });
  expect([...values.keys()].filter((frame) => Number.isNaN(values[frame]))).toEqual([
    100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110,
  ]);
  const given = values.filter((value) => !Number.isNaN(value));
  expectClose(
    given,
    given.map(() => 0.05),
    1e-4,
  );
});

test('fitted thresholds fill the buckets equally', () => {
  const random = new Random(1);
  const track = trackOf(4400, 2, (frame, column) =>
    frame % 11 ? Math.exp(random.normal(column)) : NaN,
  );
  const { values } = toLevels(track, fitThresholds([track], 8));
  for (let bucket = 0; bucket < 8; bucket++) {
    expect(
      Math.abs(values.filter((level, i) => i % 2 && level === bucket).length - 500),
    ).toBeLessThanOrEqual(1);
  }
  expect(values.filter(Number.isNaN)).toHaveLength(800);
});

test('conditions are dropped at their rates, the guided ones together', async () => {
  const gesture = {
    ...USUAL.gesture,
    parts: undefined,
    dropout: 0.5,
    temporalDrop: { rate: 0.8, run: 1 },
  };
  const config = tinyConfig(['speech', 'partnerBody', 'head', { gesture }]);
  const crops = batchDrawer(config, (await examplesOf(config, converse)).training)(
    2000,
    new Random(0),
  );
  const share = (holds) => mean(crops.map(({ conditions }) => Number(!!holds(conditions))));
  const shares = [
    share((c) => !c.speech),
    share((c) => !c.speech && c.partnerBody),
    share((c) => c.partnerBody),
    share((c) => !c.head),
    share((c) => c.gesture && !Number.isNaN(c.gesture.values[258])),
  ];
  expectClose(shares, [0.2, 0, 0.8 * 0.6, 0.2, 0.5 * 0.2], 0.03);
  // With a shift of 8, half the times lie below 1 / 9.
  expect(crops.filter(({ time }) => time < 1 / 9)).toHaveLength(1000);
});

test('a splice gives the clip, and fades to it', () => {
  for (let seed = 0; seed < 50; seed++) {
    const { body, gesture } = splice(
      trackOf(64, 258, () => 0),
      trackOf(90, 258, () => 1),
      15,
      new Random(seed),
    );
    expect(new Set(body.values.filter((_, i) => gesture.values[i] === 1))).toEqual(new Set([1]));
    expect(
      body.values.subarray(258).every((value, i) => Math.abs(value - body.values[i]) < 0.17),
    ).toBe(true);
  }
});

test('what a tracker left in invalid frames changes nothing in training', async () => {
  const config = tinyConfig(['speech', 'partnerBody', 'head', 'arms', 'gesture']);
  const trainedWith = async (garbage) => {
    const damaged = (random) => {
      const people = converse(random);
      const { motion } = people.b;
      motion.valid = new Uint8Array(motion.frames).fill(1).fill(0, 50, 200);
      motion.rotations.fill(garbage, 50 * 220, 200 * 220);
      return people;
    };
    return (
      await trainFlow(device, config, await examplesOf(config, damaged), { ...TRAINING, steps: 5 })
    ).saveState();
  };
  expect(await trainedWith(0.5)).toEqual(await trainedWith(-0.3));
});
