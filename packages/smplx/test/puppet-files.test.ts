import { describeAvatar, FACE_SHAPES, Puppet } from '@dyad/smplx';
import { VRM_BONES } from '@dyad/smplx/gltf';
import { seeded } from '@dyad/testing';
import { Box3, Quaternion } from 'three';
import { describe, expect, test } from 'vitest';
import { load, makeRig, poses, turn, worstLimb } from './avatar-rigs.js';
import { randomMotion } from './helpers.js';
import { avatar, onThreeVrm, rigged, standing, withFace, X } from './puppets.js';

describe('recorded avatars', () => {
  const HUMANS = [
    'valid_Asian_M_1_Casual.glb',
    'valid_Black_F_1_Casual.glb',
    'quaternius_human-male.glb',
    'quaternius_human-female.glb',
    'vrm0_cryptovoxels.vrm',
  ];

  test.for([...HUMANS, 'vrm1_isBinary_Overrides.vrm'])(
    '%s follows the motion with its feet on the floor',
    async (name, context) => {
      const { gltf, puppet, play, at } = await rigged(avatar(context, name));
      const wild = randomMotion(4);
      for (let frame = 0; frame < wild.frames; frame++) {
        play(wild, frame);
        expect(worstLimb(at, puppet, wild, frame)).toBeLessThan(0.1);
      }
      for (let frame = 0; frame < 2; frame++) {
        play(standing, frame);
        // The conformance file has no skin, and its toe joints rest on the floor.
        const lowest = HUMANS.includes(name)
          ? new Box3().setFromObject(gltf.scene, true).min.y
          : Math.min(at('left_foot')[1], at('right_foot')[1]);
        expect(Math.abs(lowest)).toBeLessThan(0.01);
        expect(Math.abs(at('left_ankle')[1] - at('right_ankle')[1])).toBeLessThan(0.01);
      }
    },
  );

  test.for(['vrm0_cryptovoxels.vrm', 'vrm1_isBinary_Overrides.vrm'])(
    '%s follows it through three-vrm',
    async (name, context) => {
      const motion = randomMotion(5);
      const { puppet, at, vrm } = await onThreeVrm(avatar(context, name), motion, [1, 0, 0, 0.7]);
      expect(worstLimb(at, puppet, motion, 0)).toBeLessThan(0.1);
      // Its blink moves a texture, which only a VRM player does.
      if (name.startsWith('vrm1')) expect(vrm.expressionManager.getValue('blink')).toBe(0.7);
    },
  );

  test("VALID's lips, teeth and lids move", async (context) => {
    const { gltf, puppet, play } = await rigged(avatar(context, HUMANS[0]));
    play(standing, 0, [0.8, 0, 0, 1]);
    const weight = (mesh: string, target: string) => {
      const { morphTargetDictionary, morphTargetInfluences } = gltf.scene.getObjectByName(mesh);
      return morphTargetInfluences[morphTargetDictionary[target]];
    };
    expect(weight('H_DDS_HighRes', 'h_expressions.AE_AA_h')).toBeCloseTo(0.48);
    expect(weight('h_TeethDown', 'h_teeth.t_AE_AA_h')).toBeCloseTo(0.48);
    expect(weight('H_DDS_HighRes', 'h_expressions.LeyeClose_h')).toBe(1);
    expect(puppet.lacks.shapes).toEqual([]);
  });

  test('one with no morph targets takes a face, and reports what it lacks', (context) => {
    const puppet = new Puppet(avatar(context, HUMANS[2]));
    expect(puppet.pose(standing, 0, [1, 1, 1, 1]).morphs).toEqual([]);
    expect(puppet.lacks).toEqual({
      joints: ['jaw', 'left_eye_smplhf', 'right_eye_smplhf'],
      shapes: FACE_SHAPES,
    });
  });

  test('a VRM animation is no avatar, but its rotated bones pose as unrotated ones do', async (context) => {
    const bytes = avatar(context, 'three-vrm_test.vrma');
    expect(() => new Puppet(bytes)).toThrow(/VRM animation, which has no body/);
    const { json } = (await load(bytes)).parser;
    const { humanoid } = json.extensions.VRMC_vrm_animation;
    const { asset, scenes, nodes } = json;
    const { gltf, puppet, play, at } = await rigged({
      asset,
      scenes,
      nodes,
      extensions: { VRMC_vrm: { humanoid } },
    });
    const wrist = gltf.nodes[humanoid.humanBones[VRM_BONES[20]].node];
    const rest = wrist.getWorldQuaternion(new Quaternion());
    const motion = poses({}, { left_wrist: [X, 90] });
    const [before, after] = [0, 1].map(
      (frame) => (play(motion, frame), wrist.getWorldQuaternion(new Quaternion())),
    );
    expect(worstLimb(at, puppet, motion, 1)).toBeLessThan(0.1);
    expect(before.angleTo(rest)).toBeLessThan(0.3);
    expect(after.angleTo(turn(X, 90).multiply(before))).toBeLessThan(1e-3);
  });
});

test('damaged JSON gives a finite pose or a clear error', () => {
  const random = seeded(7);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const values = [
    undefined,
    null,
    -1,
    0,
    1,
    3,
    17,
    0.5,
    1e30,
    1e308,
    'x',
    true,
    [],
    {},
    [0, 0, 0],
    [null],
  ];
  const sources = [makeRig(), withFace(makeRig({ vrm: '0.x' })), withFace(makeRig({ vrm: '1.0' }))];
  const outcomes = { posed: 0, refused: 0 };
  for (let run = 0; run < 600; run++) {
    const json = structuredClone(pick(sources));
    for (let edit = 0; edit < 3; edit++) {
      let [owner, key] = [json, pick(['nodes', ...Object.keys(json)])];
      while (owner[key] && typeof owner[key] === 'object' && random() < 0.85)
        [owner, key] = [owner[key], pick(Object.keys(owner[key]))];
      owner[key] = structuredClone(pick(values));
    }
    let numbers: number[];
    try {
      describeAvatar(json);
      const { rotations, hips, morphs } = new Puppet(json).pose(standing, 0, [1, 1, 1, 1]);
      numbers = [
        ...Object.values(rotations).flat(),
        ...hips,
        ...morphs.map(({ weight }) => weight),
      ];
    } catch (error) {
      expect([error.constructor, error.message], error.stack).toEqual([
        Error,
        expect.stringMatching(/^.+; .+\.$/),
      ]);
      outcomes.refused++;
      continue;
    }
    expect(numbers.every(Number.isFinite), `run ${run}`).toBe(true);
    outcomes.posed++;
  }
  expect(Math.min(outcomes.posed, outcomes.refused)).toBeGreaterThan(50);
});
