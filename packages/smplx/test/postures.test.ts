// Files do not say which way is up, and people in them do not always stand.
import {
  axisAngleToQuat,
  createMotion,
  JOINT,
  POSE_SIZE,
  readBvh,
  readNpz,
  writeNpz,
} from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import { unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { aboutX, foreignBvh } from './bvh-rigs.js';
import { positionsOf } from './helpers.js';

const SQUARE = Math.PI / 2;
const FRAMES = 20;

/** `poseAt` gives the pelvis's place `at`, and axis-angles by joint, for a time from 0 to 1. */
function clipOf(poseAt) {
  const motion = createMotion(FRAMES, 30);
  for (let frame = 0; frame < FRAMES; frame++) {
    const { at, ...turns } = { ...both('shoulder', [0, 0, -1]), ...poseAt(frame / FRAMES) };
    motion.pelvis.set(at, frame * 3);
    for (const [name, turn] of Object.entries(turns))
      axisAngleToQuat(motion.rotations, frame * POSE_SIZE + JOINT[name] * 4, turn, 0);
  }
  return motion;
}

const both = (part, [x, y, z]) => ({ [`left_${part}`]: [x, y, z], [`right_${part}`]: [x, -y, -z] });
const falling = (way) => (time) => {
  const angle = way * SQUARE * Math.min(1, Math.max(0, 8 * time - 1));
  return { pelvis: [angle, 0, 0], at: [0, 0.1 + 0.86 * Math.cos(angle), 0.88 * Math.sin(angle)] };
};

const POSTURES = {
  'falls forwards on the spot': falling(1),
  'falls backwards on the spot': falling(-1),
  'lies on their back': () => ({ pelvis: [-SQUARE, 0, 0], at: [0, 0.12, 0] }),
  'lies with raised legs': () => ({
    pelvis: [-SQUARE, 0, 0],
    ...both('hip', [-SQUARE, 0, 0]),
    at: [0, 0.12, 0],
  }),
  'does a handstand': () => ({
    pelvis: [Math.PI, 0, 0],
    ...both('shoulder', [0, 0, 1.4]),
    at: [0, 1, 0],
  }),
  'sits on the floor': () => ({ ...both('hip', [-SQUARE, 0, 0]), at: [0, 0.17, -0.85] }),
  kneels: () => ({ ...both('knee', [SQUARE, 0, 0]), at: [0, 0.55, 0] }),
  jumps: (time) => ({ at: [0, 0.96 + Math.max(0, 0.4 * Math.sin(5 * time)), 0] }),
};

const without = (keys, file) =>
  zipSync(unzipSync(file, { filter: ({ name }) => !keys.test(name) }));
const landmarks = (motion) =>
  [0, FRAMES - 1].flatMap((frame) =>
    ['pelvis', 'head', 'left_ankle'].flatMap((name) => [
      ...positionsOf(motion)(frame, JOINT[name]),
    ]),
  );

test.for(Object.keys(POSTURES))('someone who %s is read as they are', (name) => {
  const motion = clipOf(POSTURES[name]);
  const rigs = [{}, { world: aboutX(90) }, { alongBones: true }, { unit: 55 }];
  const amass = without(/^dyad/, writeNpz(motion, { layout: 'amass-smplh' }));
  for (const read of [...rigs.map((rig) => readBvh(foreignBvh(motion, rig))), readNpz(amass)])
    expectClose(landmarks(read), landmarks(motion), 0.12);
});

test('a swimmer stays level', () => {
  const swimming = clipOf(() => ({ pelvis: [SQUARE, 0, 0], at: [0, 1, 0] }));
  const at = positionsOf(readBvh(foreignBvh(swimming)));
  expect(at(0, JOINT.head)[2] - at(0, JOINT.pelvis)[2]).toBeCloseTo(0.595, 2);
});

test('a fall under bare keys is asked about, or scored with a note', () => {
  const file = without(/^dyad/, writeNpz(clipOf(falling(1))));
  expect(() => readNpz(file)).toThrow('--up');
  const notes = [];
  readNpz(file, { bodyOnly: true, onNote: (note) => notes.push(note) });
  expect(notes).toEqual([expect.stringContaining('shows no up axis')]);
});

test("a BVH's up axis is noted where it is not the zero pose's, and can be given", () => {
  const notes = [];
  readBvh(foreignBvh(clipOf(POSTURES.jumps), { zero: aboutX(90) }), {
    onNote: (note) => notes.push(note),
  });
  expect(notes).toEqual([expect.stringContaining('with y up')]);
  const lying = clipOf(POSTURES['lies on their back']);
  const read = readBvh(foreignBvh(lying, { zero: aboutX(90) }), { up: 'y' });
  expectClose(landmarks(read), landmarks(lying), 0.12);
});
