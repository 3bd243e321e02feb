import { readFileSync } from 'node:fs';
import {
  createMotion,
  describeAvatar,
  FACE_SHAPES,
  JOINT,
  matchMorphTargets,
  plantFeet,
  POSE_SIZE,
  Puppet,
  type JointName,
} from '@dyad/smplx';
import { VRM_BONES } from '@dyad/smplx/gltf';
import { expectClose, seeded, testData } from '@dyad/testing';
import { VRMUtils } from '@pixiv/three-vrm';
import fc from 'fast-check';
import { Box3, Matrix4, Quaternion, Vector3 } from 'three';
import { describe, expect, test } from 'vitest';
import { gesturing, load, locator, makeRig, poses, show, turn, worstLimb } from './avatar-rigs.js';
import { degreesBetween, randomMotion } from './helpers.js';

const [X, Y, Z] = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];
const standing = gesturing(1, 4);
plantFeet(standing);
const avatar = (context, name: string) => readFileSync(testData(context, 'bodies/avatars', name));

async function rigged(file, options?) {
  const gltf = await load(file);
  const puppet = new Puppet(gltf.parser.json, options);
  const play = (motion, frame = 0, face?) => show(gltf, puppet, motion, frame, face);
  return { gltf, puppet, play, at: locator(gltf, puppet) };
}

describe('any rig', () => {
  test('points its limbs as the motion does, whatever its pose, roll, scale and facing', async () => {
    const between = (min: number, max: number) => fc.double({ min, max, noNaN: true });
    const property = fc.asyncProperty(
      fc.record({ hips: between(0.3, 2), shin: between(0.4, 0.6), arms: between(-10, 80) }),
      fc.record({
        seed: fc.nat(1000),
        heading: between(-180, 180),
        tilt: fc.constantFrom(0, 90, -90),
        scale: fc.constantFrom(0.01, 1, 100),
      }),
      async (design, { seed, heading, tilt, scale }) => {
        const random = seeded(seed);
        const roll = () => turn([random() - 0.5, random() - 0.5, random() - 0.5], 360 * random());
        const root = {
          rotation: turn(X, tilt).multiply(turn(Y, heading)).toArray(),
          scale: [scale, scale, scale],
        };
        const { puppet, play, at } = await rigged(makeRig({ ...design, roll, root }));
        const motion = randomMotion(seed, 1);
        play(motion);
        expect(worstLimb(at, puppet, motion, 0)).toBeLessThan(0.05);
        play(standing);
        const lowest = Math.min(at('left_foot')[1], at('right_foot')[1]);
        expect(lowest / scale / design.hips).toBeCloseTo(0.02, 4);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });

  test.each([0.5, 1.5])(
    'with hips %f m high, crouched and far away at rest, keeps its feet on the floor',
    async (hips) => {
      const { play, at } = await rigged(
        makeRig({ hips, crouch: 70, root: { translation: [3, 0, -2] } }),
      );
      const ankles: number[][] = [];
      for (let frame = 0; frame < standing.frames; frame++) {
        play(standing, frame);
        ankles.push(at('left_ankle'));
        const heights = [at('left_ankle')[1], at('right_ankle')[1]].map((y) => y / hips - 0.1);
        expect(Math.min(...heights)).toBeCloseTo(0, 4);
        expect(Math.max(...heights)).toBeLessThan(0.01);
        expect(at('pelvis')[1] / hips).toBeGreaterThan(0.97);
      }
      for (const ankle of ankles) expectClose(ankle, ankles[0], 0.01 * hips);
      expect(Math.hypot(...ankles[0]) / hips).toBeLessThan(0.15);
    },
  );

  test('that rests with its hips at the origin is stood on the floor', async () => {
    const { play, at } = await rigged(makeRig({ root: { translation: [0, -0.9, 0] } }));
    play(createMotion(1, 30));
    expect(at('left_foot')[1]).toBeCloseTo(0.025, 2);
  });

  test('walks and jumps in proportion to its legs', async () => {
    const { play, at } = await rigged(makeRig({ hips: 0.5 }));
    const motion = createMotion(2, 30);
    [1, 0.3, -2].forEach((step, c) => (motion.pelvis[3 + c] += step));
    const [from, to] = [0, 1].map((frame) => (play(motion, frame), new Vector3(...at('pelvis'))));
    // Our thigh and shin come to 0.8217 m.
    expectClose(
      to.sub(from).toArray(),
      [1, 0.3, -2].map((step) => (step * 0.5 * 0.85) / 0.8217),
      1e-3,
    );
  });

  test('skins alike when its bones are rolled by 90 degrees', async () => {
    const skinning = async (degrees: number) => {
      const roll = (along) =>
        new Quaternion().setFromUnitVectors(new Vector3(...Y), along).multiply(turn(Y, degrees));
      const { gltf, play } = await rigged(makeRig({ roll }));
      gltf.scene.updateMatrixWorld();
      const inverseBinds = gltf.nodes.map((node) => node.matrixWorld.clone().invert());
      play(randomMotion(2));
      return gltf.nodes.flatMap(
        (node, i) => new Matrix4().multiplyMatrices(node.matrixWorld, inverseBinds[i]).elements,
      );
    };
    expectClose(await skinning(90), await skinning(0), 1e-5);
  });

  test('turns its palms as the motion does, and its forearms half as far', async () => {
    const { gltf, play, at } = await rigged(makeRig());
    play(poses({ left_wrist: [X, -60] }));
    expect(at('left_index1')[1] - at('left_pinky1')[1]).toBeGreaterThan(0.04);
    const forearm = gltf.scene.getObjectByName('leftLowerArm').getWorldQuaternion(new Quaternion());
    expectClose(forearm.toArray(), turn(X, -30).toArray(), 0.01);
  });

  test('holds its shoulders at one height, from a T-pose or an A-pose', async () => {
    const drop = async (arms: number) => {
      const { play, at } = await rigged(makeRig({ arms }));
      play(poses({ left_collar: [Z, -12] }));
      return degreesBetween(at('left_collar'), at('left_shoulder'), [0, 0, 0], X);
    };
    // Both rest with level collars: lifted ones in the T-pose, and lowered ones in the A-pose.
    expect(await drop(0)).toBeCloseTo(12, 1);
    expect(await drop(55)).toBeCloseTo(0, 1);
  });

  test('folds the bones that it lacks into the others, and reports them', async () => {
    const { gltf, puppet, play, at } = await rigged(
      makeRig({ vrm: '1.0', without: /spine3|neck|collar|foot|thumb/ }),
    );
    expect(puppet.lacks.joints.slice(0, 6)).toEqual([
      'spine3',
      'left_foot',
      'right_foot',
      'neck',
      'left_collar',
      'right_collar',
    ]);
    const motion = poses({ spine3: [Y, 40], neck: [Y, 20], left_collar: [Z, 25] });
    play(motion);
    expect(worstLimb(at, puppet, motion, 0)).toBeLessThan(0.05);
    expect(degreesBetween(at('right_shoulder'), at('left_shoulder'), [0, 0, 0], X)).toBeCloseTo(
      40,
      2,
    );
    const head = gltf.nodes[puppet.bones.find(({ joint }) => joint === 'head').node];
    expectClose(head.getWorldQuaternion(new Quaternion()).toArray(), turn(Y, 60).toArray(), 1e-6);
  });

  test('takes a map for names that are unknown, and passes over one for another skeleton', async () => {
    const json = makeRig();
    json.nodes.find(({ name }) => name === 'leftLowerArm').name = 'Bone.012';
    expect(() => new Puppet(json)).toThrow(/left_elbow/);
    const map = { left_elbow: 'Bone.012' };
    const { puppet, play, at } = await rigged(json, { map });
    play(standing);
    expect(worstLimb(at, puppet, standing, 0)).toBeLessThan(0.05);
    expect(new Puppet(makeRig(), { map }).lacks.joints).toEqual([]);
  });

  test('is posed between frames, for screens that are faster than the motion', () => {
    const bending = (...steps: number[]) => {
      const motion = createMotion(steps.length, 30);
      steps.forEach((step, frame) => {
        const bend = [0, Math.sin(step / 2), 0, Math.cos(step / 2)];
        motion.rotations.set(bend, frame * POSE_SIZE + 4 * JOINT.left_elbow);
        motion.pelvis[3 * frame] = step;
      });
      return motion;
    };
    const numbersAt = (motion, frame) => {
      const { rotations, hips } = new Puppet(makeRig()).solve(motion, frame);
      return [...rotations, ...hips];
    };
    expectClose(numbersAt(bending(0, 0.4, 1.2), 1.25), numbersAt(bending(0.6), 0), 1e-5);
  });

  test('gives each bone a name of its own', () => {
    const json = makeRig({ vrm: '1.0' });
    for (const node of json.nodes) node.name = 'Bone';
    expect(Object.keys(new Puppet(json).pose(standing, 0).rotations)).toHaveLength(55);
  });

  test('is measured in metres only if its own unit is absurd', () => {
    const unit = (scale: number) => {
      const json = makeRig({ root: { scale: [scale, scale, scale] } });
      return describeAvatar({ ...json, skins: [{ joints: [...json.nodes.keys()] }] }).unit;
    };
    expect([unit(0.3), unit(3)]).toEqual([1, 1]);
    expect(100 * unit(100)).toBeCloseTo(1, 0);
  });

  test('is refused with a reason', () => {
    expect(() => new Puppet(makeRig({ root: { scale: [-1, 1, 1] } }))).toThrow(/mirrored/);
    expect(() => new Puppet(makeRig({ root: { scale: [1, 2, 1] } }))).toThrow(/stretched/);
    expect(
      () => new Puppet(makeRig({ root: { rotation: turn([1, 0, 1], 55).toArray() } })),
    ).toThrow(/does not stand/);
    expect(() => new Puppet(makeRig({ root: { children: [0] } }))).toThrow(/tree/);
    expect(() => new Puppet(new Uint8Array(100))).toThrow(/not a whole/);
    for (const other of ['host.glb', { parser: { json: makeRig() } }])
      expect(() => new Puppet(other)).toThrow(/give its bytes/);
    const puppet = new Puppet(makeRig());
    for (const frame of [-1, 3.5, 4, NaN])
      expect(() => puppet.pose(standing, frame)).toThrow(/no frame/);
    expect(() => puppet.pose(standing, 0, [0, NaN, 0, 0])).toThrow(/4 finite/);
  });
});

/** Gives a rig a triangle with five nameless morph targets, and a VRM's expressions for them. */
function withFace(json) {
  const uri = `data:application/octet-stream;base64,${Buffer.alloc(36).toString('base64')}`;
  const node = json.nodes.push({ mesh: 0 }) - 1;
  json.scenes[0].nodes.push(node);
  const expressions = [
    ['aa', 'a', 4, 0.5],
    ['oh', 'o', 1, 1],
    ['ih', 'i', 0, 1],
    ['blink', 'blink', 3, 1],
  ] as const;
  const { VRM, VRMC_vrm } = json.extensions;
  if (VRM) {
    const blendShapeGroups = expressions.map(([name, presetName, index, weight]) => ({
      presetName,
      isBinary: name === 'blink',
      binds: [{ mesh: 0, index, weight: 100 * weight }],
    }));
    VRM.blendShapeMaster = { blendShapeGroups };
  } else {
    const presets = expressions.map(([name, , index, weight]) => [
      name,
      { isBinary: name === 'blink', morphTargetBinds: [{ node, index, weight }] },
    ]);
    VRMC_vrm.expressions = { preset: Object.fromEntries(presets) };
  }
  return {
    ...json,
    buffers: [{ uri, byteLength: 36 }],
    bufferViews: [{ buffer: 0, byteLength: 36 }],
    accessors: [
      {
        bufferView: 0,
        componentType: 5126,
        count: 3,
        type: 'VEC3',
        min: [0, 0, 0],
        max: [0, 0, 0],
      },
    ],
    meshes: [
      { primitives: [{ attributes: { POSITION: 0 }, targets: Array(5).fill({ POSITION: 0 }) }] },
    ],
  };
}

// three.js reports the progress of a data URI with this class, which Node lacks.
globalThis.ProgressEvent ??= class extends Event {} as never;

/** Plays a frame as docs/avatars.md does with three-vrm. */
async function onThreeVrm(file, motion, face?) {
  const gltf = await load(file, { asVrm: true });
  const { vrm } = gltf.userData;
  VRMUtils.rotateVRM0(vrm);
  const puppet = new Puppet(gltf.parser.json);
  const { bones, expressions } = puppet.vrmPose(motion, 0, face);
  vrm.humanoid.setNormalizedPose(bones);
  for (const [name, weight] of Object.entries(expressions))
    vrm.expressionManager.setValue(name, weight);
  vrm.update(0);
  return { gltf, vrm, puppet, at: locator(gltf, puppet) };
}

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
