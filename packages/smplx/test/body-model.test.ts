import { expectClose, seeded } from '@dyad/testing';
import { quat, vec3 } from 'gl-matrix';
import { describe, expect, test } from 'vitest';
import {
  bodyLandmarks,
  createMotion,
  fullPose,
  JOINT,
  JOINT_NAMES,
  jointPositions,
  motionParameters,
  POSE_SIZE,
  poseBody,
  readBodyModel,
  REST_JOINTS,
  restJointsOf,
  shapeBody,
  turnParameters,
} from '../src/index.js';
import { changed, FIGURE, modelOf, SMPLX } from './body-files.js';

const bodyOf = (name) => shapeBody(modelOf(name));
const numbers = (random, count) => Array.from({ length: count }, () => 2 * random() - 1);
const turned = (points, rotation) =>
  Array.from({ length: points.length / 3 }, (_, i) =>
    vec3.transformQuat([], points.subarray(3 * i), rotation),
  ).flat();

describe('the forward pass', () => {
  test.for(Object.keys(SMPLX.passes))("equals the smplx package's: %s", (name) => {
    const { file, betas, parameters, vertices, joints, landmarks } = SMPLX.passes[name];
    const model = modelOf(file);
    const posed = poseBody(shapeBody(model, betas), parameters);
    expectClose(posed.vertices, vertices, 2e-6);
    expectClose(posed.joints, joints, 2e-6);
    if (landmarks)
      expectClose(bodyLandmarks(model, posed, { contour: true }).positions, landmarks, 2e-6);
  });

  test('leaves the body as it was, and at rest gives it back', () => {
    const body = bodyOf('smplx.npz');
    poseBody(body, SMPLX.passes['SMPL-X'].parameters);
    expect(body).toEqual(bodyOf('smplx.npz'));
    expectClose(poseBody(body).vertices, body.model.template, 1e-6);
  });

  test("uses all 16 betas of AMASS's SMPL-H", () => {
    const model = modelOf('smplh.npz');
    const expected = model.template.map(
      (value, i) => value + 2 * model.shapeDirections[16 * i + 15],
    );
    expectClose(shapeBody(model, [...Array(15).fill(0), 2]).vertices, expected, 1e-7);
  });

  test('refuses numbers that do not fit', () => {
    const body = bodyOf('smplx-early.npz');
    expect(() => shapeBody(body.model, Array(11).fill(0))).toThrow(/11 .* betas; .* at most 10/);
    expect(() => poseBody(body, { pose: Array(156).fill(0) })).toThrow(/takes 165/);
    expect(() => poseBody(body, { translation: [0, NaN, 0] })).toThrow(/NaN .* translation/);
    expect(() => poseBody(body, { hands: 'Flat' as never })).toThrow(/"flat" or "relaxed"/);
    expect(() => poseBody(bodyOf('smpl.npz'), { expression: [1] })).toThrow(/takes 0/);
    expect(() => poseBody(bodyOf('smpl.npz'), { hands: 'relaxed' })).toThrow(/no fingers/);
  });
});

describe('hands', () => {
  test('of a stock SMPL-H take angles, and name what coefficients would need', () => {
    const { betas, parameters, vertices } = SMPLX.passes['SMPL-H with flat hands'];
    const body = shapeBody(modelOf('smplh.npz'), betas);
    expectClose(poseBody(body, { ...parameters, hands: undefined }).vertices, vertices, 2e-6);
    expect(() => poseBody(body, { handCoefficients: { left: [1] } })).toThrow(
      /no "hands_componentsl".*MANO/,
    );
    expect(() => poseBody(body, { hands: 'relaxed' })).toThrow(/no "hands_meanl"/);
  });

  test('of zeros are flat by default, and when relaxed are the mean, once', () => {
    const body = bodyOf('smplx.npz');
    const { left, right } = body.model.hands;
    const pose = new Float64Array(165);
    expectClose(poseBody(body, { pose }).rotations, createMotion(1, 30).rotations, 0);
    const relaxed = [...Array(75).fill(0), ...left.mean, ...right.mean];
    const handCoefficients = { left: [0], right: [] };
    for (const how of [
      { hands: 'relaxed' },
      { handCoefficients },
      { hands: 'relaxed', handCoefficients },
    ] as const)
      expectClose(fullPose(body.model, { pose, ...how }), relaxed, 0);
    expect(poseBody(body, { pose, hands: 'relaxed' })).toEqual(poseBody(body, { pose: relaxed }));
  });
});

describe('turning the world', () => {
  test('upside down keeps a body whose pelvis is off the origin in its place', () => {
    const body = shapeBody(readBodyModel(FIGURE));
    expectClose(body.joints.subarray(0, 3), [0, -0.35, 0], 1e-6);
    const parameters = { pose: numbers(seeded(1), 165), translation: [0.2, 1.3, -0.5] };
    const flipped = poseBody(body, parameters).vertices.map((value, i) => (i % 3 ? -value : value));
    expectClose(
      poseBody(body, turnParameters(body, parameters, [1, 0, 0, 0])).vertices,
      flipped,
      1e-6,
    );
  });

  test('by any rotation turns the vertices, whatever the shape and expression', () => {
    const [random, model] = [seeded(2), modelOf('smplx.npz')];
    for (let trial = 0; trial < 20; trial++) {
      const body = shapeBody(model, numbers(random, 300));
      const [pose, translation, expression, turn] = [165, 3, 100, 4].map((n) => numbers(random, n));
      const parameters = { pose, translation, expression, hands: 'relaxed' as const };
      expectClose(
        poseBody(body, turnParameters(body, parameters, turn)).vertices,
        turned(poseBody(body, parameters).vertices, quat.normalize([], turn)),
        2e-6,
      );
    }
  });
});

describe('landmarks', () => {
  test.for([
    ['smpl.npz', 6890, 24, 45, 'smplh'],
    ['smplh.npz', 6890, 52, 73, 'smplh'],
    ['smplx-early.npz', 10475, 55, 127, 'smplx'],
  ] as const)(
    'are apart from the joints: %s',
    ([name, count, joints, total, mesh]) => {
      const model = readBodyModel(
        changed(name, {
          v_template: [[count, 3], Array.from({ length: 3 * count }, (_, i) => Math.floor(i / 3))],
          weights: [
            [count, joints],
            Array.from({ length: count * joints }, (_, i) => +(i % joints === 0)),
          ],
          J_regressor: [[joints, count]],
          shapedirs: [[count, 3, 1]],
          posedirs: [[count, 3, 9 * (joints - 1)]],
        }),
      );
      const posed = poseBody(shapeBody(model));
      expect(posed.joints).toHaveLength(3 * model.jointNames.length);
      expect(model.jointNames).toHaveLength(joints);
      const { names, positions } = bodyLandmarks(model, posed);
      expect(joints + new Set(names).size).toBe(total);
      expect(positions).toHaveLength(3 * names.length);
      // Each vertex lies at its own number.
      expect([...positions.subarray(0, 63).filter((_, i) => i % 3 === 0)]).toEqual(
        SMPLX.tips[mesh],
      );
    },
    30_000,
  );

  test('that a file lacks are refused', () => {
    const body = bodyOf('flame.npz');
    const of = (options) => () => bodyLandmarks(body.model, poseBody(body), options);
    expect(of({})).toThrow(/no "lmk_faces_idx"/);
    expect(of({ contour: true })).toThrow(/no "dynamic_lmk_faces_idx"/);
  });
});

describe('a motion', () => {
  const random = seeded(3);
  const motion = createMotion(2, 30);
  for (let at = 0; at < motion.rotations.length; at += 4)
    motion.rotations.set(quat.normalize([], numbers(random, 4)), at);
  motion.pelvis.set(numbers(random, 6));

  test.for(['smpl.npz', 'smplh.npz', 'smplx.npz'])('poses %s as it does its skeleton', (name) => {
    const body = bodyOf(name);
    const { joints } = poseBody(body, motionParameters(body, motion, 1));
    const expected = jointPositions(motion, 55, restJointsOf(body)).data.subarray(165);
    const shared = JOINT_NAMES.filter((joint) => body.model.jointNames.includes(joint));
    const at = (values, joint) => [...values.subarray(3 * joint, 3 * joint + 3)];
    expect(shared).toHaveLength({ 'smpl.npz': 22, 'smplh.npz': 52, 'smplx.npz': 55 }[name]);
    expectClose(
      shared.flatMap((joint) => at(joints, body.model.jointNames.indexOf(joint))),
      shared.flatMap((joint) => at(expected, JOINT[joint])),
      1e-5,
    );
  });

  test('is interpolated between frames, and has none beyond its ends', () => {
    const [body, bow] = [bodyOf('smplx.npz'), createMotion(2, 30)];
    bow.rotations.set([Math.sin(0.5), 0, 0, Math.cos(0.5)], POSE_SIZE);
    bow.pelvis[3] = 2;
    const { pose, translation } = motionParameters(body, bow, 0.25);
    expectClose([pose[0], translation[0] + body.joints[0]], [0.25, 0.5], 1e-6);
    expect(() => motionParameters(body, bow, 1.5)).toThrow(/from 0 to 1/);
    expect(() => motionParameters(bodyOf('flame.npz'), bow, 0)).toThrow(/only a head/);
  });

  test("gets a skeleton that stands on the floor, with our fingers on SMPL's wrists", () => {
    // The figure is our skeleton at nine tenths, in boxes that reach the floor.
    const figure = restJointsOf(shapeBody(readBodyModel(FIGURE)));
    expectClose(
      figure.flat(),
      REST_JOINTS.flat().map((value) => 0.9 * value),
      1e-4,
    );
    const finger = (rest) => vec3.subtract([], rest[JOINT.left_ring3], rest[JOINT.left_wrist]);
    expectClose(finger(restJointsOf(bodyOf('smpl.npz'))), finger(REST_JOINTS), 1e-9);
  });
});
