import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  axisAngleToQuat,
  createMotion,
  forwardKinematics,
  JOINT,
  JOINT_NAMES,
  type Motion,
  PARENTS,
  parseJointMap,
  placeJoints,
  REST_JOINTS,
  retarget,
  sliceMotion,
} from '@dyad/smplx';
import { humanoidOf, readGlbMotion } from '@dyad/smplx/gltf';
import { expectClose, seeded, testData } from '@dyad/testing';
import { WebIO } from '@gltf-transform/core';
import { Matrix4, Quaternion, Vector3 } from 'three';
import { BVHLoader } from 'three/addons/loaders/BVHLoader.js';
import { describe, expect, test, vi } from 'vitest';
import { bonesOf, foreignClip, posed, trueSources } from './foreign-rig.js';
import { editGlb } from './glb-json.js';
import { degreesBetween, expectSameMotion, positionsOf, randomMotion } from './helpers.js';
import { SKELETONS } from './skeletons.js';

const NAMES = Object.keys(SKELETONS);
const JOINTS = [...JOINT_NAMES.keys()];
const isSpine = (joint: number) => JOINT_NAMES[joint].startsWith('spine');
const LIMB_ENDS = JOINTS.filter((joint) =>
  /knee|ankle|elbow|wrist|middle1|_\D+[23]$/.test(JOINT_NAMES[joint]),
);
const mixamo = bonesOf(SKELETONS.Mixamo);
const nodesOf = (bones = mixamo) => foreignClip(bones, posed({})).nodes;
const rename = (names: Record<string, string>) =>
  mixamo.map((bone) => ({ ...bone, name: names[bone.name] ?? bone.name }));

/** The worst angle between the limb bones of two motions, among those that a skeleton has. */
function limbError(actual: Motion, expected: Motion, sources = JOINTS) {
  const [ours, theirs] = [actual, expected].map(positionsOf);
  const ends = LIMB_ENDS.filter((joint) => sources[joint] >= 0);
  expect(ends.length).toBeGreaterThanOrEqual(8);
  const errors = Array.from({ length: expected.frames }, (_, frame) =>
    ends.map((joint) =>
      degreesBetween(
        ours(frame, PARENTS[joint]),
        ours(frame, joint),
        theirs(frame, PARENTS[joint]),
        theirs(frame, joint),
      ),
    ),
  );
  return Math.max(...errors.flat());
}

/** The worst angle between the world rotations of some joints, which shows roll too. */
function turnError(actual: Motion, expected: Motion, joints: RegExp) {
  const [ours, theirs] = [actual, expected].map((motion) => forwardKinematics(motion).rotations);
  const angles = Array.from({ length: expected.frames * 55 }, (_, i) => i)
    .filter((i) => joints.test(JOINT_NAMES[i % 55]))
    .map((i) =>
      new Quaternion().fromArray(ours, i * 4).angleTo(new Quaternion().fromArray(theirs, i * 4)),
    );
  expect(angles).not.toHaveLength(0);
  return (Math.max(...angles) * 180) / Math.PI;
}

/** Someone who stands side-on and gestures, with elbows and knees that bend as hinges. */
function talking(seed: number, frames = 40): Motion {
  const random = seeded(seed);
  const motion = createMotion(frames, 30);
  const usual = {
    pelvis: [0, 1.2, 0],
    head: [0, 0.4, 0],
    left_shoulder: [0, 0, -1.1],
    right_shoulder: [0, 0, 1.1],
  };
  for (let frame = 0; frame < frames; frame++) {
    JOINT_NAMES.forEach((name, joint) => {
      const range = /shoulder|wrist/.test(name) ? 1 : 0.15;
      let turn = (usual[name] ?? [0, 0, 0]).map((value) => value + range * (random() - 0.5));
      if (name.endsWith('elbow')) turn = [0, (name[0] === 'l' ? -2 : 2) * random(), 0];
      if (name.endsWith('knee')) turn = [0.2 * random(), 0, 0];
      axisAngleToQuat(motion.rotations, (frame * 55 + joint) * 4, turn, 0);
    });
  }
  return motion;
}

describe('names', () => {
  test.for(NAMES)('%s is recognised', (name) => {
    const bones = bonesOf(SKELETONS[name]);
    const nameAt = (node: number, joint: number) =>
      `${JOINT_NAMES[joint]}: ${isSpine(joint) && joint !== JOINT.spine3 ? '' : bones[node]?.name}`;
    expect(placeJoints(nodesOf(bones)).map(nameAt)).toEqual(trueSources(bones).map(nameAt));
  });

  test.for(['Mixamo', 'BEAT', 'Unreal', 'MakeHuman'])(
    'the spine of %s is shared out by height',
    (name) => {
      const bones = bonesOf(SKELETONS[name]);
      expect(placeJoints(nodesOf(bones))).toEqual(trueSources(bones));
    },
  );

  test('a mesh called "Head" is not a second person', () => {
    const mesh = { ...nodesOf()[0], name: 'Head' };
    expect(placeJoints([...nodesOf(), mesh])).toEqual(trueSources(mixamo));
  });

  test.for([
    ['cmu_01_01.bvh', 'Hips LeftUpLeg LeftToeBase Neck LeftShoulder LeftArm LeftHand LThumb -'],
    [
      'pymo_AV_8Walk_Meredith_HVHA_Rep1.bvh',
      'Hips LeftUpLeg LeftToeBase - LeftShoulder LeftArm LeftHand LeftHandThumb1 -',
    ],
    [
      'makehuman_tpose.bvh',
      'root upperleg01.L toe3-1.L neck01 clavicle.L upperarm01.L wrist.L finger1-1.L finger5-3.L',
    ],
  ])('%s is recognised', ([file, expected], context) => {
    const text = readFileSync(testData(context, 'bodies/bvh', file), 'utf8');
    // three.js reads only the hierarchy here, as it would take long over the frames.
    const still = `${text.split('MOTION')[0]}MOTION\nFrames: 1\nFrame Time: 1\n${'0 '.repeat(1000)}\n`;
    const { bones } = new BVHLoader().parse(still).skeleton;
    const sources = placeJoints(
      bones.map(({ name, parent, position }) => ({
        name,
        parent: bones.indexOf(parent),
        translation: position.toArray(),
        rotation: [0, 0, 0, 1],
        scale: 1,
      })),
    );
    const joints =
      'pelvis left_hip left_foot neck left_collar left_shoulder left_wrist left_thumb1 left_pinky3';
    const found = joints.split(' ').map((joint) => bones[sources[JOINT[joint]]]?.name ?? '-');
    expect(found.join(' ')).toBe(expected);
  });

  test.for(['vrm0_cryptovoxels.vrm', 'vrm1_isBinary_Overrides.vrm', 'three-vrm_test.vrma'])(
    'the names in %s lead to the bones that it declares',
    async (file, context) => {
      const bytes = new Uint8Array(readFileSync(testData(context, 'bodies/avatars', file)));
      const { json } = await new WebIO().binaryToJSON(bytes);
      const nodes = [];
      const visit = (index: number, parent: number) => {
        const {
          name,
          translation = [0, 0, 0],
          rotation = [0, 0, 0, 1],
          children,
        } = json.nodes[index];
        const node = nodes.push({ name, parent, translation, rotation, scale: 1 }) - 1;
        children?.forEach((child) => visit(child, node));
      };
      json.scenes[0].nodes.forEach((root) => visit(root, -1));
      const [sources, declared] = [placeJoints(nodes), humanoidOf(json).nodes];
      const joints = JOINTS.filter((joint) => declared[joint] >= 0 && !isSpine(joint));
      expect(joints.length).toBeGreaterThan(15);
      expect(joints.map((joint) => nodes[sources[joint]]?.name)).toEqual(
        joints.map((joint) => json.nodes[declared[joint]].name),
      );
    },
  );
});

describe('a joint map', () => {
  const unknown = rename({ RightForeArm: 'Bone.012', LeftArm: 'Bras', LeftHand: 'Main' });

  test('is asked for in one line that lists what is missing', () => {
    expect(() => placeJoints(nodesOf(unknown))).toThrow(
      /^These joints could not be placed on the skeleton: left_shoulder, right_elbow, left_wrist; .*map.*$/,
    );
  });

  test('fills the gaps, and the fingers are then found below a mapped wrist', () => {
    const map = { right_elbow: 'Bone.012', left_shoulder: 'Bras', left_wrist: 'Main' };
    expect(placeJoints(nodesOf(unknown), map)).toEqual(trueSources(mixamo));
  });

  test('places a skeleton with no known name, and finds its pelvis and spine', () => {
    const bones = mixamo.map((bone, node) => ({ ...bone, name: `骨${node}` }));
    const map = Object.fromEntries(
      bones
        .filter(({ kind, joint }) => kind === '=' && joint > 0 && !isSpine(joint))
        .map(({ name, joint }) => [JOINT_NAMES[joint], name]),
    );
    const motion = randomMotion(1);
    expect(
      turnError(retarget(foreignClip(bones, motion), { map }), motion, /^(?!jaw)/),
    ).toBeLessThan(0.2);
  });

  test('is passed over by a skeleton that it is not for, unless that needs one', () => {
    const map = { left_shoulder: 'Arm', left_wrist: 'Pfote', head: 'Head' };
    const onMapUsed = vi.fn();
    const clip = foreignClip(mixamo, posed({}));
    expect(retarget(clip, { map, onMapUsed })).toEqual(retarget(clip));
    expect(onMapUsed).not.toHaveBeenCalled();
    expect(() => retarget(foreignClip(unknown, posed({})), { map })).toThrow('"Arm" for');
  });

  test('leaves out a joint that is null', () => {
    expect(placeJoints(nodesOf(), { neck: null })[JOINT.neck]).toBe(-1);
  });

  test('is read as editors save it', () => {
    expect(parseJointMap('\uFEFF{\r\n"head": "Kopf",\r\n"jaw": null}\r\n')).toEqual({
      head: 'Kopf',
      jaw: null,
    });
  });

  test.for([
    ['{"head": "Kopf",}', 'not valid JSON at position 16'],
    ['["Kopf"]', 'not an object'],
    ['{"Kopf": "head"}', '"Kopf", which is no SMPL-X joint'],
    ['{"constructor": "Head"}', 'no SMPL-X joint'],
    ['{"head": 4}', 'no name for "head"'],
    ['{"head": "Kopf", "neck": "Neck"}', 'no such bone'],
    ['{"left_knee": "LeftUpLeg", "left_hip": "LeftUpLeg"}', 'left_hip to left_knee has no length'],
  ])('refuses %s', ([json, message]) => {
    expect(() => retarget(foreignClip(mixamo, posed({})), { map: parseJointMap(json) })).toThrow(
      message,
    );
  });

  test('mutants of a map end in a motion or one clear line', () => {
    const text = JSON.stringify({
      head: 'Head',
      left_elbow: 'LeftForeArm',
      neck: null,
      spine1: 'Spine1',
    });
    const clip = foreignClip(mixamo, posed({}));
    const random = seeded(1);
    const pick = (from: string) => from[Math.floor(random() * from.length)];
    const outcomes = Array.from({ length: 300 }, () => {
      const at = Math.floor(random() * text.length);
      const mutant =
        text.slice(0, at) + pick('"{}[]:, \n\\2a') + text.slice(at + Math.round(random()));
      try {
        return `${retarget(clip, { map: parseJointMap(mutant) }).frames} frame`;
      } catch (error) {
        expect(String(error), mutant).toMatch(/^Error: The .*; .*\.$/);
        return 'refused';
      }
    });
    expect(new Set(outcomes)).toEqual(new Set(['1 frame', 'refused']));
  });
});

describe('rest poses', () => {
  const A_POSE = posed({
    left_shoulder: [0, 0, -0.7],
    right_shoulder: [0, 0, 0.8],
    left_hip: [0, 0, 0.3],
  });

  test.for(NAMES)('%s keeps its limb directions from any rest pose', (name) => {
    const bones = bonesOf(SKELETONS[name]);
    const motion = talking(1, 5);
    for (const rest of [A_POSE, randomMotion(2, 1), 'collapsed'] as const) {
      const result = retarget(foreignClip(bones, motion, { rest, size: 100 }));
      expect(limbError(result, motion, trueSources(bones))).toBeLessThan(0.11);
    }
  });

  test.for(['Talking With Hands', 'ZeroEGGS', 'Biped', 'Collar, Shoulder, Elbow'])(
    'a collapsed %s keeps its trunk, its turned head, its soles and the roll of its limbs',
    (name) => {
      const bones = bonesOf(SKELETONS[name]);
      const motion = talking(2);
      const result = retarget(
        foreignClip(bones, motion, { rest: 'collapsed', axes: 'along bones' }),
      );
      expect(turnError(result, motion, /pelvis|spine3|head/)).toBeLessThan(2);
      expect(turnError(result, motion, /neck|hip|knee/)).toBeLessThan(6);
      expect(turnError(result, motion, /ankle|shoulder|elbow|wrist/)).toBeLessThan(10);
    },
  );

  test(
    'recorded clips come out alike with their rest pose collapsed',
    { timeout: 60_000 },
    async (context) => {
      const folder = testData(context, 'gestures/rocketbox');
      const files = readdirSync(folder).filter((name) => name.endsWith('.glb'));
      expect(files).not.toHaveLength(0);
      for (const file of files) {
        const bytes = readFileSync(join(folder, file));
        const collapsed = editGlb(bytes, ({ nodes, animations }) => {
          for (const { target } of animations[0].channels)
            if (target.path === 'rotation') delete nodes[target.node].rotation;
        });
        const [actual, expected] = [await readGlbMotion(collapsed), await readGlbMotion(bytes)].map(
          (motion) => sliceMotion(motion, 0, 1),
        );
        expect(turnError(actual, expected, /pelvis|wrist/), file).toBeLessThan(1);
        expect(turnError(actual, expected, /head|shoulder|elbow/), file).toBeLessThan(12);
        expect(turnError(actual, expected, /spine|neck|hip|knee|ankle/), file).toBeLessThan(20);
      }
    },
  );

  test('a rest pose with every joint at one point takes its bones from the motion', () => {
    const motion = talking(5, 5);
    const clip = foreignClip(mixamo, motion, { rest: 'collapsed' });
    const nodes = clip.nodes.map((node) => ({ ...node, translation: [0, 0, 0] }));
    expect(limbError(retarget({ ...clip, nodes }), motion)).toBeLessThan(0.11);
  });

  test.for([
    ['Z', [1, 0, 0]],
    ['X', [0, 0, -1]],
  ] as const)('a world with %s up is stood on its feet', ([, axis]) => {
    const world = new Quaternion().setFromAxisAngle(new Vector3(...axis), Math.PI / 2);
    const motion = talking(3);
    for (const rest of [posed({}), 'collapsed'] as const) {
      const [turned, upright] = [world, undefined].map((world) =>
        retarget(foreignClip(mixamo, motion, { rest, world })),
      );
      expectSameMotion(turned, upright, 1e-4);
    }
  });

  test('a rest pose that lies down does not tip the motion over', () => {
    const motion = talking(4);
    const clip = foreignClip(mixamo, motion, { rest: posed({ pelvis: [Math.PI / 2, 0, 0] }) });
    expect(turnError(retarget(clip), motion, /^(?!jaw)/)).toBeLessThan(0.2);
  });

  test('someone who lies down stays down', () => {
    const lying = posed({ pelvis: [-Math.PI / 2, 0, 0] }, 3);
    expect(turnError(retarget(foreignClip(mixamo, lying)), lying, /pelvis|head/)).toBeLessThan(0.2);
  });
});

describe('extra bones', () => {
  const bones = bonesOf(SKELETONS['DAZ Genesis 8']);
  const indexOf = (name: string) => bones.findIndex((bone) => bone.name === name);

  test('a twist bone rolls the upper arm, and leaves the elbow a hinge', () => {
    const arm = new Vector3(...REST_JOINTS[JOINT.left_elbow]).sub(
      new Vector3(...REST_JOINTS[JOINT.left_shoulder]),
    );
    const motion = posed({ left_shoulder: arm.setLength(1).toArray(), left_elbow: [0, -1, 0] });
    // The bone at the shoulder does not roll: it stays with the collar.
    const clip = foreignClip(bones, motion);
    const [bend, twist] = [indexOf('lShldrBend'), indexOf('lShldrTwist')];
    const sample = (frame, pose) => {
      clip.sample(frame, pose);
      const [first, second] = [bend, twist].map((node) =>
        new Quaternion().fromArray(pose.rotations, node * 4),
      );
      const atRest = new Quaternion(...clip.nodes[bend].rotation);
      pose.rotations.set(atRest.toArray(), bend * 4);
      pose.rotations.set(atRest.invert().multiply(first).multiply(second).toArray(), twist * 4);
    };
    expect(turnError(retarget({ ...clip, sample }), motion, /left_(shoulder|elbow)/)).toBeLessThan(
      0.2,
    );
  });

  test('a thumb that is only a marker leaves ours at rest', () => {
    const marked = bonesOf(
      SKELETONS.PyMO.replace(
        'LeftHand_End~left_wrist',
        'LeftHandThumb1=left_thumb1>End Site!left_pinky1',
      ),
    );
    const { rotations } = retarget(foreignClip(marked, posed({})));
    expect(placeJoints(nodesOf(marked))[JOINT.left_thumb1]).toBeGreaterThan(0);
    expect(Math.abs(rotations[JOINT.left_thumb1 * 4 + 3])).toBeCloseTo(1, 6);
  });

  test('a limb that bends in its middle points at its next joint', () => {
    const clip = foreignClip(bones, posed({}));
    const sample = (_, pose) => pose.rotations.set([0, 0.6, 0, 0.8], indexOf('lForearmTwist') * 4);
    const world: Matrix4[] = [];
    clip.nodes.forEach(({ parent, translation, rotation }, node) => {
      const turn = new Quaternion(
        ...(node === indexOf('lForearmTwist') ? [0, 0.6, 0, 0.8] : rotation),
      );
      const local = new Matrix4().compose(new Vector3(...translation), turn, new Vector3(1, 1, 1));
      world.push(local.premultiply(world[parent] ?? new Matrix4()));
    });
    const [elbow, wrist] = ['lForearmBend', 'lHand'].map((name) =>
      world[indexOf(name)].elements.slice(12, 15),
    );
    const at = positionsOf(retarget({ ...clip, sample }));
    expect(degreesBetween(elbow, wrist, [0, 0, 0], [1, 0, 0])).toBeGreaterThan(10);
    expect(
      degreesBetween(elbow, wrist, at(0, JOINT.left_elbow), at(0, JOINT.left_wrist)),
    ).toBeLessThan(0.11);
  });
});

test.for([
  ['on the floor', 1],
  ['with its pelvis at the origin', 0],
] as const)('our own skeleton comes back exactly, resting %s', ([, share]) => {
  const motion = randomMotion(5);
  const nodes = JOINT_NAMES.map((name, joint) => ({
    name,
    parent: PARENTS[joint],
    translation: REST_JOINTS[joint].map((value, c) =>
      joint ? 100 * (value - REST_JOINTS[PARENTS[joint]][c]) : 100 * share * value,
    ),
    rotation: [0, 0, 0, 1],
    scale: 1,
  }));
  const sample = (frame, pose) => {
    pose.rotations.set(motion.rotations.subarray(frame * 220, (frame + 1) * 220));
    pose.translations.set(
      motion.pelvis.slice(frame * 3, frame * 3 + 3).map((value) => 100 * value),
    );
  };
  const result = retarget({ nodes, fps: 30, frames: motion.frames, sample });
  expectClose(forwardKinematics(result).positions, forwardKinematics(motion).positions, 1e-5);
});

test('a skeleton past the limits is refused at once', () => {
  const [hips] = nodesOf();
  const chain = Array.from({ length: 201 }, (_, node) => ({ ...hips, parent: node - 1 }));
  expect(() => placeJoints(chain)).toThrow('over 200 deep');
  expect(() => placeJoints(Array(10_001).fill(hips))).toThrow('over 10000 nodes');
});
