import { matchMorphTargets, Puppet, type JointName } from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import { describe, expect, test } from 'vitest';
import { makeRig, poses, turn } from './avatar-rigs.js';
import { randomMotion } from './helpers.js';
import { onThreeVrm, rigged, withFace, X, Y } from './puppets.js';

describe.each(['0.x', '1.0'] as const)('a VRM %s', (version) => {
  test('has its left hand before its chest when the left arm points forward', async () => {
    const motion = poses({ left_shoulder: [Y, -90] });
    const plain = await rigged(makeRig({ vrm: version }));
    plain.play(motion);
    for (const { at } of [plain, await onThreeVrm(makeRig({ vrm: version }), motion)]) {
      expect(at('left_wrist')[2] - at('spine3')[2]).toBeGreaterThan(0.4);
      expect(at('left_wrist')[0]).toBeCloseTo(0.17, 1);
      expect(at('left_foot')[2]).toBeGreaterThan(at('left_ankle')[2]);
    }
  });

  test('takes the same pose and face through three-vrm as on its own nodes', async () => {
    const json = withFace(
      makeRig({
        vrm: version,
        without: /spine3|jaw/,
        roll: (_, joint) => turn([1, 2, 3], 50 * joint),
      }),
    );
    const [motion, face] = [randomMotion(3), [0.8, 0.3, 0.1, 0.6]];
    const plain = await rigged(json);
    plain.play(motion, 0, face);
    const played = await onThreeVrm(json, motion, face);
    const joints = plain.puppet.bones.map(({ joint }) => joint as JointName);
    expectClose(joints.flatMap(played.at), joints.flatMap(plain.at), 1e-5);
    for (const { gltf } of [plain, played])
      expectClose(gltf.nodes.at(-1).morphTargetInfluences, [0.1, 0.3, 0, 1, 0.4], 1e-6);
    expect(plain.puppet.lacks.shapes).toEqual([]);
  });

  test('turns its eyes only as far as it says', async () => {
    const json = makeRig({ vrm: version });
    const { VRM, VRMC_vrm } = json.extensions;
    if (VRM) VRM.firstPerson = { lookAtHorizontalOuter: { xRange: 90, yRange: 9 } };
    else VRMC_vrm.lookAt = { rangeMapHorizontalOuter: { inputMaxValue: 90, outputScale: 9 } };
    const puppet = new Puppet(json);
    const eye = puppet.bones.findIndex(({ joint }) => joint === 'left_eye_smplhf');
    const { rotations } = puppet.pose(poses({ left_eye_smplhf: [X, 20] }), 0);
    const expected = turn(X, VRM ? -2 : 2).toArray();
    expectClose(rotations[puppet.bones[eye].name], expected, 1e-5);
    expectClose(puppet.eyeRotation(eye, turn(X, 20).toArray()), expected, 1e-5);
  });
});

test('morph targets are matched by the best family of names that a mesh has', () => {
  expect(
    matchMorphTargets(['viseme_aa', 'viseme_U', 'viseme_I', 'eyesClosed', 'mouthOpen']),
  ).toEqual([0, 1, 2, 3, -1]);
  expect(matchMorphTargets(['viseme_aa', 'blendShape1.jawOpen', 'Eye_Blink_L'])).toEqual([
    -1, 0, 3,
  ]);
  expect(
    matchMorphTargets(['Fcl_MTH_A', 'Fcl_MTH_Angry', 'Fcl_EYE_Close', 'Fcl_EYE_Close_L']),
  ).toEqual([0, -1, 3, -1]);
});
