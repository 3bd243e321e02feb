import { readFileSync } from 'node:fs';
import {
  createMotion,
  forwardKinematics,
  handsOf,
  JOINT,
  LandmarkTracker,
  mirrorMotion,
  motionFromLandmarks,
  REST_JOINTS,
  resampleMotion,
  sliceMotion,
  worldPose,
} from '@dyad/smplx';
import { readGlbMotion } from '@dyad/smplx/gltf';
import { expectClose, seeded, testData } from '@dyad/testing';
import fc from 'fast-check';
import { quat, vec3 } from 'gl-matrix';
import { expect, test } from 'vitest';
import { degreesBetween, positionsOf } from './helpers.js';

const FINGERS = ['thumb', 'index', 'middle', 'ring', 'pinky'];
const RAW = { smoothing: 0 };

/** What a perfect tracker would report of a frame, for a person `size` times our height. */
function landmarksOf(motion, frame = 0, size = 1) {
  const { positions, rotations } = worldPose(motion, frame);
  const at = (name, offset = [0, 0, 0]) =>
    vec3.add(
      [],
      positions.subarray(3 * JOINT[name]),
      vec3.transformQuat([], offset, rotations.subarray(4 * JOINT[name])),
    );
  const about = (origin, visibility) => (point) => {
    const [x, y, z] = vec3.scale([], vec3.sub([], point, origin), size);
    return { x, y: -y, z: -z, visibility };
  };
  const pose = Array(33).fill(at('head', [0, 0, 0.1]));
  pose[0] = at('head', [0, 0.005, 0.11]);
  const hands = ['left', 'right'].map((side, i) => {
    const out = i ? -1 : 1;
    pose[2 + 3 * i] = at('head', [0.03 * out, 0.045, 0.08]);
    pose[7 + i] = at('head', [0.075 * out, 0.025, 0]);
    ['shoulder', 'elbow', 'wrist', 'pinky1', 'index1', 'thumb2', 'hip', 'knee', 'ankle'].forEach(
      (name, k) => {
        pose[11 + 2 * k + i] = at(`${side}_${name}`);
      },
    );
    pose[29 + i] = at(`${side}_ankle`, [0, -0.05, -0.04]);
    pose[31 + i] = at(`${side}_ankle`, [0, -0.05, 0.18]);
    const fingers = FINGERS.flatMap((finger) => {
      const names = [1, 2, 3].map((k) => `${side}_${finger}${k}`);
      return [
        ...names.map((name) => at(name)),
        at(names[2], vec3.sub([], REST_JOINTS[JOINT[names[2]]], REST_JOINTS[JOINT[names[1]]])),
      ];
    });
    return [at(`${side}_wrist`), ...fingers].map(about(fingers[8], 0));
  });
  return {
    pose: pose.map(about(vec3.lerp([], pose[23], pose[24], 0.5), 0.99)),
    leftHand: hands[0],
    rightHand: hands[1],
  };
}

/** Degrees about X, then Y, then Z, by joint. */
function posed(angles) {
  const motion = createMotion(1, 30);
  for (const [name, turn] of Object.entries(angles))
    quat.fromEuler(motion.rotations.subarray(4 * JOINT[name]), ...turn);
  return motion;
}

function randomPose(seed) {
  const random = seeded(seed);
  const within = (...ranges) => ranges.map(([low, high]) => low + (high - low) * random());
  const spine = within([-3, 6], [-10, 10], [-5, 5]);
  const angles = {
    pelvis: within([0, 0], [-170, 170], [-5, 5]),
    spine1: spine,
    spine2: spine,
    spine3: spine,
    head: within([-25, 25], [-50, 50], [-15, 15]),
  };
  for (const [side, out] of [
    ['left', 1],
    ['right', -1],
  ]) {
    const set = (name, ...ranges) =>
      (angles[`${side}_${name}`] = within(...ranges).map((x, axis) => (axis ? out * x : x)));
    set('collar', [0, 0], [0, 0], [-8, -8]);
    set('shoulder', [-70, 40], [-70, 20], [-60, 20]);
    set('elbow', [0, 0], [-130, -50], [0, 0]);
    set('wrist', [-80, 80], [-25, 25], [-50, 50]);
    set('hip', [-50, 10], [-15, 15], [-5, 20]);
    set('knee', [0, 90], [0, 0], [0, 0]);
    set('ankle', [-20, 20], [-10, 10], [-10, 10]);
    for (const finger of FINGERS)
      for (const k of [1, 2, 3]) set(`${finger}${k}`, [0, 0], [-8, 8], [-80, 5]);
  }
  return posed(angles);
}

const track = (landmarks, options = RAW) => new LandmarkTracker(options).push(landmarks, 0);
const degreesApart = (p, q, at) =>
  (2 * Math.acos(Math.min(1, Math.abs(quat.dot(p.subarray(at), q.subarray(at))))) * 180) / Math.PI;
const localGap = (p, q, name) => degreesApart(p.rotations, q.rotations, 4 * JOINT[name]);
const worldGap = (p, q, name) =>
  degreesApart(forwardKinematics(p).rotations, forwardKinematics(q).rotations, 4 * JOINT[name]);
const hidden = (landmarks, points) => ({
  ...landmarks,
  pose: landmarks.pose.map((point, i) =>
    points.includes(i) ? { x: 9, y: -9, z: 9, visibility: 0.2 } : point,
  ),
});

const BONES = ['left', 'right'].flatMap((side) =>
  [
    ['shoulder', 'elbow'],
    ['elbow', 'wrist'],
    ['hip', 'knee'],
    ['knee', 'ankle'],
    ['wrist', 'middle1'],
    ...FINGERS.flatMap((f) => [
      [`${f}1`, `${f}2`],
      [`${f}2`, `${f}3`],
    ]),
  ].map((ends) => ends.map((name) => JOINT[`${side}_${name}`])),
);

/** The worst angle between the same bone in both, in degrees. */
function worstBone(made, known, frame = 0) {
  const [p, q] = [made, known].map((motion) => positionsOf(sliceMotion(motion, frame, frame + 1)));
  return Math.max(
    ...BONES.map(([from, to]) => degreesBetween(p(0, from), p(0, to), q(0, from), q(0, to))),
  );
}

test('landmarks of a known pose give that pose back, whatever the size of the person', () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 1e6 }),
      fc.double({ min: 0.6, max: 1.2, noNaN: true }),
      (seed, size) => {
        const known = randomPose(seed);
        const { motion, upperBodyOnly } = track(landmarksOf(known, 0, size));
        expect([motion.valid[0], upperBodyOnly]).toEqual([1, false]);
        expect(worstBone(motion, known)).toBeLessThan(0.1);
        for (const name of ['head', 'left_wrist', 'right_wrist', 'left_ankle', 'right_ankle']) {
          expect(worldGap(motion, known, name), name).toBeLessThan(0.2);
        }
        // No landmark shows the collars, so a raised one passes partly for a bent spine.
        for (const name of ['pelvis', 'spine3'])
          expect(worldGap(motion, known, name), name).toBeLessThan(8);
        const [made, real] = [motion, known].map((one) => {
          const at = positionsOf(one);
          return [JOINT.head, JOINT.left_wrist, JOINT.right_wrist, JOINT.left_foot].flatMap(
            (joint) => vec3.sub([], at(0, joint), at(0, 0)),
          );
        });
        expectClose(made, real, 0.06);
      },
    ),
    { seed: 1, numRuns: 50 },
  );
});

test('a recorded gesture comes back from its landmarks, and smoothing costs it little', async (context) => {
  const file = readFileSync(testData(context, 'gestures/rocketbox/f_wave_01.glb'));
  const known = resampleMotion(await readGlbMotion(file), 30);
  const pictures = Array.from({ length: known.frames }, (_, frame) => landmarksOf(known, frame));
  const [raw, smooth] = [motionFromLandmarks(pictures, 30, RAW), motionFromLandmarks(pictures, 30)];
  const errors = (motion) => pictures.map((_, frame) => worstBone(motion, known, frame));
  expect(Math.max(...errors(raw))).toBeLessThan(0.1);
  expect(errors(smooth).reduce((sum, error) => sum + error) / known.frames).toBeLessThan(4);
});

test('a wrist turns with the palm, wherever the hand has its origin, and the arm stays', () => {
  const angles = { left_shoulder: [0, 0, -50], left_elbow: [0, -90, 0] };
  const [level, rolled] = [posed(angles), posed({ ...angles, left_wrist: [-90, 0, 0] })];
  const leftHand = landmarksOf(rolled).leftHand.map((point) => ({
    ...point,
    x: point.x + 3,
    z: point.z - 1,
  }));
  const [before, after] = [
    track(landmarksOf(level)).motion,
    track({ ...landmarksOf(level), leftHand }).motion,
  ];
  expect(localGap(before, after, 'left_wrist')).toBeCloseTo(90, 0);
  expect(worldGap(after, rolled, 'left_wrist')).toBeLessThan(0.2);
  expect(worldGap(before, after, 'left_elbow')).toBeLessThan(0.2);
});

test('a straightened arm keeps the twist that it had', () => {
  const tracker = new LandmarkTracker(RAW);
  const arm = (bend, wobble) =>
    posed({ left_shoulder: [-60, 0, -40], left_elbow: [0, -bend, wobble - 16] });
  const bent = tracker.push(landmarksOf(arm(60, 0)), 0).motion;
  for (const [i, wobble] of [3, -3, 0].entries()) {
    expect(
      localGap(tracker.push(landmarksOf(arm(0, wobble)), i + 1).motion, bent, 'left_shoulder'),
    ).toBeLessThan(0.5);
  }
});

test('joints hold while their points are unsure or missing, and the rest go on', () => {
  const [first, second] = [randomPose(1), randomPose(2)];
  const tracker = new LandmarkTracker(RAW);
  const before = tracker.push(landmarksOf(first), 0).motion;
  const partial = { ...hidden(landmarksOf(second), [13, 15, 17, 19]), leftHand: undefined };
  partial.pose[26] = { x: NaN, y: 0, z: 0 };
  const { motion, upperBodyOnly } = tracker.push(partial, 0.1);
  for (const name of [
    'left_shoulder',
    'left_elbow',
    'left_wrist',
    'left_index2',
    'right_hip',
    'right_knee',
  ]) {
    expect(localGap(motion, before, name), name).toBeLessThan(0.1);
    expect(localGap(second, first, name), name).toBeGreaterThan(1);
  }
  expect(worldGap(motion, second, 'right_wrist')).toBeLessThan(0.2);
  expect([motion.valid[0], upperBodyOnly]).toEqual([1, true]);

  const gone = tracker.push({ pose: [] }, 0.2).motion;
  expect(gone).toEqual({ ...motion, valid: Uint8Array.of(0) });
});

test("without hand landmarks, the pose's own knuckles turn the wrist", () => {
  const known = randomPose(3);
  expect(
    worldGap(track({ pose: landmarksOf(known).pose }).motion, known, 'left_wrist'),
  ).toBeLessThan(0.2);
});

test('at a desk, head and shoulders move on a standing body whose arms hang', () => {
  const known = posed({ spine2: [0, 20, 6], head: [15, 0, 0] });
  const { motion, upperBodyOnly } = track(
    hidden(
      { pose: landmarksOf(known).pose },
      Array.from({ length: 20 }, (_, i) => 13 + i),
    ),
  );
  expect([motion.valid[0], upperBodyOnly]).toEqual([1, true]);
  expect(worldGap(motion, known, 'head')).toBeLessThan(0.2);
  expect(worldGap(motion, known, 'spine3')).toBeLessThan(6);
  const at = positionsOf(motion);
  expect(Math.max(at(0, JOINT.left_wrist)[1], at(0, JOINT.right_wrist)[1])).toBeLessThan(0.95);
  expectClose(at(0, JOINT.left_foot), REST_JOINTS[JOINT.left_foot], 1e-4);
});

test('the mirror option undoes a flipped picture', () => {
  const known = randomPose(4);
  expect(
    worstBone(track(landmarksOf(mirrorMotion(known)), { ...RAW, mirror: true }).motion, known),
  ).toBeLessThan(1);
  expect(worstBone(track(landmarksOf(mirrorMotion(known))).motion, known)).toBeGreaterThan(30);
});

test('smoothing calms jitter, looks only backwards, and does not jump to a point found again', () => {
  const random = seeded(1);
  const still = landmarksOf(randomPose(5));
  const shake = (point) => ({
    ...point,
    x: point.x + 0.01 * random(),
    y: point.y + 0.01 * random(),
    z: point.z + 0.01 * random(),
  });
  const pictures = Array.from({ length: 60 }, () => ({ pose: still.pose.map(shake) }));
  const steps = (motion) =>
    Array.from({ length: motion.frames - 1 }, (_, frame) =>
      localGap(sliceMotion(motion, frame), sliceMotion(motion, frame + 1), 'left_shoulder'),
    );
  const travel = (options) =>
    steps(motionFromLandmarks(pictures, 30, options)).reduce((sum, step) => sum + step);
  expect(travel({})).toBeLessThan(0.35 * travel(RAW));
  expect(travel({ smoothing: 3 })).toBeLessThan(0.6 * travel({}));

  const overhead = posed({ left_shoulder: [0, 0, 80] });
  const moved = motionFromLandmarks([...pictures, ...Array(15).fill(landmarksOf(overhead))], 30);
  expect(sliceMotion(moved, 0, 60)).toEqual(motionFromLandmarks(pictures, 30));
  expect(Math.max(...steps(moved))).toBeLessThan(39);
  expect(worstBone(sliceMotion(moved, 74), overhead)).toBeLessThan(1);
});

test('any points at all give a finite pose', () => {
  const coordinate = fc.constantFrom(0, 0, 0.3, -0.3, 1e-9, 1e6, NaN, Infinity);
  const points = (length) =>
    fc.array(fc.record({ x: coordinate, y: coordinate, z: coordinate }), {
      minLength: length,
      maxLength: length,
    });
  fc.assert(
    fc.property(
      fc.array(fc.record({ pose: points(33), leftHand: points(21) }), {
        minLength: 1,
        maxLength: 3,
      }),
      (pictures) => {
        const { rotations, pelvis } = motionFromLandmarks(pictures, 30);
        expect([...rotations, ...pelvis].every(Number.isFinite)).toBe(true);
      },
    ),
    { seed: 1, numRuns: 200 },
  );
});

test('hands are sorted by side, and mistakes are named', () => {
  const hand = (categoryName, score) => [{ categoryName, score }];
  const sorted = handsOf({
    worldLandmarks: ['one', 'two'],
    handedness: [hand('Right', 0.6), hand('Right', 0.9)],
  });
  expect(sorted).toEqual({ leftHand: undefined, rightHand: 'two' });

  const landmarks = landmarksOf(randomPose(1));
  expect(() => track({ pose: [landmarks.pose] })).toThrow("one person's 33");
  expect(() =>
    track({ pose: landmarks.pose.map(({ x, y, z }) => ({ x: 0.5 + x / 3, y: 0.6 + y / 3, z })) }),
  ).toThrow('worldLandmarks');
  for (const flatten of [({ x, y, z }) => [x, y, z], ({ x, y }) => ({ x, y })])
    expect(() => track({ pose: landmarks.pose.map(flatten) })).toThrow('{ x, y, z }');
  const tracker = new LandmarkTracker();
  expect(tracker.push(landmarks, 2)).toEqual(tracker.push(landmarks, 2));
  expect(() => tracker.push(landmarks, 1)).toThrow('in order');
});
