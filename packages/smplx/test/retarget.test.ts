import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  axisAngleToQuat,
  createMotion,
  forwardKinematics,
  JOINT,
  JOINT_NAMES,
  loopMotion,
  type Motion,
  PARENTS,
  POSE_SIZE,
  REST_JOINTS,
  retarget,
  type RigClip,
} from '@dyad/smplx';
import { readGlbMotion } from '@dyad/smplx/gltf';
import { expectClose, seeded, testData } from '@dyad/testing';
import { WebIO } from '@gltf-transform/core';
import { quat, vec3 } from 'gl-matrix';
import { expect, test } from 'vitest';
import { degreesBetween, positionsOf, randomMotion } from './helpers.js';
import { poseDocument } from './pose-document.js';

const PARTS =
  'pelvis spine1 spine2 spine3 neck head hip knee ankle foot collar shoulder elbow wrist'.split(
    ' ',
  );
const FINGERS = ['thumb', 'index', 'middle', 'ring', 'pinky'];

/** A rig's name for each joint, from its words for `PARTS` and its ways with fingers and sides. */
function naming(
  words: string,
  finger: (finger: number, segment: number) => string,
  full: (word: string, side?: string) => string,
) {
  return JOINT_NAMES.map((name) => {
    const [, side, part] = /^(?:(left|right)_)?(.*)$/.exec(name);
    const digit = FINGERS.indexOf(part.slice(0, -1));
    const word =
      digit < 0 ? words.split(' ')[PARTS.indexOf(part)] : finger(digit, Number(part.at(-1)) - 1);
    return word ? full(word, side) : 'unknown';
  });
}
const capital = (word = '') => word.replace(/^./, (letter) => letter.toUpperCase());
const NAMES = {
  smplx: [...JOINT_NAMES],
  mixamo: naming(
    'Hips Spine Spine1 Spine2 Neck Head UpLeg Leg Foot ToeBase Shoulder Arm ForeArm Hand',
    (finger, segment) => `Hand${capital(FINGERS[finger])}${segment + 1}`,
    (word, side) => `mixamorig:${capital(side)}${word}`,
  ),
  vrm: naming(
    'hips spine chest upperChest neck head UpperLeg LowerLeg Foot Toes Shoulder UpperArm LowerArm Hand',
    (finger, segment) =>
      ['Thumb', 'Index', 'Middle', 'Ring', 'Little'][finger] +
      (finger ? ['Proximal', 'Intermediate', 'Distal'] : ['Metacarpal', 'Proximal', 'Distal'])[
        segment
      ],
    (word, side = '') => side + word,
  ),
  biped: naming(
    'Pelvis Spine Spine1 Spine2 Neck Head Thigh Calf Foot Toe0 Clavicle UpperArm Forearm Hand',
    (finger, segment) => `Finger${finger}${segment || ''}`,
    (word, side) => `Bip01 ${side ? `${capital(side[0])} ` : ''}${word}`,
  ),
  daz: naming(
    'hip abdomen abdomen2 chest neck head Thigh Shin Foot Toe Collar Shldr ForeArm Hand',
    (finger, segment) => `${['Thumb', 'Index', 'Mid', 'Ring', 'Pinky'][finger]}${segment + 1}`,
    (word, side = '') => side.slice(0, 1) + word,
  ),
};

function posed(turns: Record<string, number[]>) {
  const motion = createMotion(1, 30);
  for (const [name, turn] of Object.entries(turns))
    axisAngleToQuat(motion.rotations, JOINT[name] * 4, turn, 0);
  return motion;
}

/** `motion` as it would come on a rig bound in the pose `bind`, with bones rolled at random. */
function foreignClip(motion: Motion, names: string[], bind: Motion, size = 1): RigClip {
  const random = seeded(5);
  const rolls = names.map(() =>
    quat.normalize(
      [],
      [0, 0, 0, 0].map(() => random() - 0.5),
    ),
  );
  const local = (source: Motion, frame: number, joint: number) => {
    const at = frame * POSE_SIZE + joint * 4;
    const unroll = quat.invert([], rolls[PARENTS[joint]] ?? [0, 0, 0, 1]);
    const offset = joint
      ? vec3.subtract([], REST_JOINTS[joint], REST_JOINTS[PARENTS[joint]])
      : source.pelvis.subarray(frame * 3);
    const turn = quat.multiply([], source.rotations.subarray(at), rolls[joint]);
    return {
      translation: vec3.scale([], vec3.transformQuat([], offset, unroll), size),
      rotation: quat.multiply([], unroll, turn),
    };
  };
  return {
    nodes: names.map((name, joint) => ({
      name,
      parent: PARENTS[joint],
      scale: 1,
      ...local(bind, 0, joint),
    })),
    fps: motion.fps,
    frames: motion.frames,
    sample(frame, pose) {
      pose.translations.set(local(motion, frame, 0).translation);
      names.forEach((_, joint) =>
        pose.rotations.set(local(motion, frame, joint).rotation, joint * 4),
      );
    },
  };
}

/** Every joint's position relative to the pelvis. */
const shape = (motion: Motion) =>
  forwardKinematics(motion).positions.map((value, i, all) => value - all[i - (i % 165) + (i % 3)]);
const BEYOND_FACE = JOINT_NAMES.map((_, joint) => joint).filter(
  (joint) => joint > 0 && PARENTS[joint] !== JOINT.head,
);

test.for(Object.keys(NAMES))(
  '%s names, any bone roll, centimetres and a rest facing away',
  (rig) => {
    const motion = randomMotion(1);
    const clip = foreignClip(motion, NAMES[rig], posed({ pelvis: [0, Math.PI, 0] }), 100);
    expectClose(shape(retarget(clip)), shape(motion), 1e-4);
  },
);

test('an A-pose with turned palms and curled fingers gives the same limbs, palms and thumbs', () => {
  const bind = posed({
    left_shoulder: [0, 0, -0.7],
    right_shoulder: [0, 0, 0.8],
    left_elbow: [0, -0.5, 0],
    left_wrist: [1.2, 0, 0.2],
    left_index2: [0, 0, -0.6],
    right_thumb1: [0.5, 0, 0],
    left_hip: [0, 0, 0.15],
    left_ankle: [0, 0, -0.15],
  });
  const motion = randomMotion(2);
  const [ours, theirs] = [retarget(foreignClip(motion, NAMES.mixamo, bind)), motion].map(
    positionsOf,
  );
  for (const joint of BEYOND_FACE) {
    const parent = PARENTS[joint];
    const error = degreesBetween(
      ours(3, parent),
      ours(3, joint),
      theirs(3, parent),
      theirs(3, joint),
    );
    expect(error, JOINT_NAMES[joint]).toBeLessThan(
      JOINT_NAMES[joint].endsWith('shoulder') ? 12.1 : 0.1,
    );
  }
});

test('shoulders come down with the arms when the collars never move', () => {
  const hanging = posed({ left_shoulder: [0, 0, -1.2] });
  const at = positionsOf(retarget(foreignClip(hanging, NAMES.daz, posed({}))));
  expect(REST_JOINTS[JOINT.left_shoulder][1] - at(0, JOINT.left_shoulder)[1]).toBeGreaterThan(0.02);
  expectClose(at(0, JOINT.right_shoulder), REST_JOINTS[JOINT.right_shoulder], 1e-4);
});

test('shoulders that stay up over hanging arms are let down, and a shrug is not', () => {
  const rise = (seconds) => {
    const pose = posed({ left_collar: [0, 0, 0.15], left_shoulder: [0, 0, -1.3] });
    const held = loopMotion(pose, seconds * 30);
    const at = positionsOf(retarget(foreignClip(held, NAMES.mixamo, posed({}))));
    return at(0, JOINT.left_shoulder)[1] - REST_JOINTS[JOINT.left_shoulder][1];
  };
  expect(rise(1)).toBeGreaterThan(0.01);
  expect(rise(5)).toBeLessThan(-0.02);
});

test.for([0.5, 1.5])(
  'a rig %s times our size stands on the floor, travels in scale and may jump',
  (size) => {
    const motion = createMotion(8, 30);
    for (let frame = 0; frame < 8; frame++) motion.pelvis[frame * 3 + 2] = 2 + frame / 10;
    motion.pelvis[5 * 3 + 1] += 0.3;
    const hovering = {
      ...motion,
      pelvis: motion.pelvis.map((value, i) => (i % 3 === 1 ? value + 0.2 : value)),
    };
    expectClose(
      retarget(foreignClip(hovering, NAMES.mixamo, posed({}), size)).pelvis,
      motion.pelvis,
      1e-5,
    );
  },
);

test('an unknown joint folds into the next', () => {
  const names = NAMES.mixamo.with(JOINT.neck, 'Extra');
  const result = retarget(
    foreignClip(posed({ neck: [0, 0.3, 0], head: [0, 0.4, 0] }), names, posed({})),
  );
  expectClose(
    result.rotations.subarray(JOINT.head * 4, JOINT.head * 4 + 4).map(Math.abs),
    [0, Math.sin(0.35), 0, Math.cos(0.35)],
    1e-6,
  );
});

test.for([
  ['rocketbox', 'biped'],
  ['movebox', 'biped'],
  ['cmu', 'daz'],
  ['cmu_walking', 'daz'],
  ['accad', 'mixamo'],
])(
  'every %s clip keeps its limb directions and stands on the floor',
  { timeout: 120_000 },
  async ([source, rig], context) => {
    const folder = testData(context, 'gestures', source);
    const files = readdirSync(folder).filter((name) => name.endsWith('.glb'));
    expect(files).not.toHaveLength(0);
    const limbs = BEYOND_FACE.filter((joint) =>
      /knee|ankle|elbow|wrist|middle1|left_\D+[23]|right_\D+[23]/.test(JOINT_NAMES[joint]),
    );
    for (const file of files) {
      const bytes = readFileSync(join(folder, file));
      const motion = await readGlbMotion(bytes);
      const ours = positionsOf(motion);
      const document = await new WebIO().readBinary(bytes);
      const nodes = NAMES[rig].map((name) =>
        document
          .getRoot()
          .listNodes()
          .find((node) => node.getName() === name.replace('mixamorig:', '')),
      );
      const present = limbs.filter((joint) => nodes[joint]);
      expect(present.length).toBeGreaterThanOrEqual(8);
      for (const frame of [0, motion.frames >> 1, motion.frames - 1]) {
        poseDocument(document, frame / motion.fps);
        for (const joint of present) {
          const [from, to] = [PARENTS[joint], joint];
          const error = degreesBetween(
            ours(frame, from),
            ours(frame, to),
            nodes[from].getWorldTranslation(),
            nodes[to].getWorldTranslation(),
          );
          expect(error, `${file} ${JOINT_NAMES[joint]}`).toBeLessThan(0.1);
        }
      }
      const feet = [JOINT.left_ankle, JOINT.right_ankle, JOINT.left_foot, JOINT.right_foot];
      const heights = Float64Array.from({ length: motion.frames }, (_, frame) =>
        Math.min(...feet.map((joint) => ours(frame, joint)[1] - REST_JOINTS[joint][1])),
      ).sort();
      expect(heights[0], file).toBeGreaterThan(-1e-4);
      expect(heights[motion.frames >> 1], file).toBeLessThan(0.025);
    }
  },
);
