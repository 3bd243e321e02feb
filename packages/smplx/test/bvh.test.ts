import { readdirSync, readFileSync } from 'node:fs';
import {
  axisAngleToQuat,
  createMotion,
  forwardKinematics,
  JOINT,
  JOINT_NAMES,
  POSE_SIZE,
  readBvh,
  sliceMotion,
  writeBvh,
} from '@dyad/smplx';
import { readGlbMotion, writeGlb } from '@dyad/smplx/gltf';
import { expectClose, testData } from '@dyad/testing';
import { Quaternion } from 'three';
import { describe, expect, test } from 'vitest';
import { bvhClip } from '../src/files/bvh-clip.js';
import { parseBvh } from '../src/files/bvh-parse.js';
import { restPose, toWorld } from '../src/retarget/rig.js';
import { aboutX, foreignBvh, playInThree } from './bvh-rigs.js';
import { degreesBetween, matrices, positionsOf, randomMotion } from './helpers.js';

const ARM = ['shoulder', 'elbow', 'wrist'];
const LEG = ['hip', 'knee', 'ankle'];
/** Each limb bone as its side and the parts at its two ends. */
const LIMBS = ['left', 'right'].flatMap((side) =>
  [ARM, LEG].flatMap((limb) => [0, 1].map((i) => [side, limb[i], limb[i + 1]])),
);

function turn(motion, frame, name, axisAngle) {
  axisAngleToQuat(motion.rotations, frame * POSE_SIZE + JOINT[name] * 4, axisAngle, 0);
}

/** Someone who faces a little to the left, and nods and gestures with lowered arms. */
function talking(frames = 20) {
  const motion = createMotion(frames, 30);
  for (let frame = 0; frame < frames; frame++) {
    const swing = Math.sin((2 * Math.PI * frame) / frames);
    turn(motion, frame, 'pelvis', [0, 0.6, 0]);
    turn(motion, frame, 'head', [0.3 * swing, 0, 0]);
    turn(motion, frame, 'left_shoulder', [0, 0, -1 + 0.2 * swing]);
    turn(motion, frame, 'right_shoulder', [0.3 * swing, 0, 1.1]);
    turn(motion, frame, 'left_elbow', [0, -1.2 + 0.4 * swing, 0]);
    turn(motion, frame, 'right_elbow', [0, 0.3, 0]);
    motion.pelvis[frame * 3] = 0.01 * frame;
  }
  return motion;
}

/** The limbs point the same way, the head is turned alike, and the pelvis is in the same place. */
function expectAlike(actual, expected, degrees = 0.1) {
  expect([actual.frames, actual.fps]).toEqual([expected.frames, expected.fps]);
  const [ours, theirs] = [positionsOf(actual), positionsOf(expected)];
  for (let frame = 0; frame < expected.frames; frame++) {
    const apart = (from, to) =>
      degreesBetween(ours(frame, from), ours(frame, to), theirs(frame, from), theirs(frame, to));
    for (const [side, from, to] of LIMBS)
      expect(apart(JOINT[`${side}_${from}`], JOINT[`${side}_${to}`])).toBeLessThan(0.1);
    expect(apart(JOINT.head, JOINT.left_eye_smplhf)).toBeLessThan(degrees);
  }
  expectClose(actual.pelvis, expected.pelvis, 0.01);
}

/** The first frame's world transforms, with no retargeting. */
function firstFrame(text) {
  const clip = bvhClip(parseBvh(text));
  const pose = restPose(clip.nodes);
  clip.sample(0, pose);
  return { local: pose, world: toWorld(clip.nodes, pose) };
}

const fileOf = (hierarchy, row) =>
  `HIERARCHY ${hierarchy} MOTION Frames: 1 Frame Time: 0.04\n${row}`;

describe('channels', () => {
  test('each joint has its own Euler order', () => {
    const { local } = firstFrame(
      fileOf(
        `ROOT a { OFFSET 0 0 0 CHANNELS 3 Zrotation Yrotation Xrotation
          JOINT b { OFFSET 0 1 0 CHANNELS 3 Zrotation Xrotation Yrotation } }`,
        '30 40 50 30 40 50',
      ),
    );
    // Rz(30°) Ry(40°) Rx(50°), and Rz(30°) Rx(40°) Ry(50°).
    const zyx = [0.66341, 0.10504, 0.74084, 0.38302, 0.80287, -0.45683, -0.64279, 0.58682, 0.4924];
    const zxy = [0.31047, -0.38302, 0.87, 0.74783, 0.66341, 0.0252, -0.58682, 0.64279, 0.4924];
    expectClose(matrices(local.rotations), [...zyx, ...zxy], 2e-5);
  });

  test('positions may come last, and joints differ in their channels', () => {
    const { world } = firstFrame(
      fileOf(
        `ROOT a { OFFSET 9 9 9 CHANNELS 6 Zrotation Xrotation Yrotation Xposition Yposition Zposition
          JOINT b { OFFSET 0 2 0 CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
            JOINT c { OFFSET 0 1 0 CHANNELS 3 Zrotation Xrotation Yrotation
              JOINT d { OFFSET 1 0 0 CHANNELS 0 End Site { OFFSET 0 1 0 } } } } }`,
        '90 0 0 1 2 3  0 2.5 0 0 90 0  0 0 90',
      ),
    );
    const expected = [1, 2, 3, -1.5, 2, 3, -1.5, 2, 4, -2.5, 2, 4, -2.5, 2, 5];
    expectClose(world.translations, expected, 1e-9);
  });

  test('a joint with End in its name is no end site', () => {
    const { nodes, width } = parseBvh(
      fileOf(
        `ROOT Hand { OFFSET 0 0 0 CHANNELS 1 Xrotation
          JOINT Hand_End { OFFSET 1 0 0 CHANNELS 1 Xrotation
            JOINT End Effector { OFFSET 1 0 0 CHANNELS 1 Xrotation End Site { OFFSET 1 0 0 } } } }`,
        '1 2 3',
      ),
    );
    const joints = nodes.filter(({ isEndSite }) => !isEndSite).map(({ name }) => name);
    expect([joints, nodes.length, width]).toEqual([['Hand', 'Hand_End', 'End Effector'], 4, 3]);
  });

  test.for([
    ['.0083333', 120],
    ['0.033', 30],
    ['0.0166', 60],
    [(1 / 60).toFixed(4), 60],
    [(1 / 24).toFixed(4), 24],
    [(1 / 48).toFixed(3), 48],
    [(1001 / 30_000).toFixed(4), 30_000 / 1001],
    [(1001 / 60_000).toFixed(5), 60_000 / 1001],
    ['0.0333667', 30_000 / 1001],
    ['0.08', 12.5],
    ['8.0e-3', 125],
  ])('the frame time %s is %d a second', ([time, fps]) => {
    const text = writeBvh(createMotion(1, 30)).replace(/Time: .*/, `Time: ${time}`);
    expect(readBvh(text).fps).toBe(fps);
  });
});

describe('other programs’ conventions', () => {
  test.for([
    ['centimetres and mixed orders', {}],
    ['inches', { unit: 39.37 }],
    ['metres and Z up', { unit: 1, world: aboutX(90) }],
    ['a Z-up skeleton in a Y-up room', { zero: aboutX(90) }],
    ['a Y-up skeleton in a Z-up room', { world: aboutX(90), zero: new Quaternion() }],
    ['offsets repeated as positions', { positions: 'replace' }],
    ['positions that add to offsets', { positions: 'add' }],
  ])('%s', ([, rig]) => expectAlike(readBvh(foreignBvh(talking(), rig)), talking()));

  test.for([0, 90])('a zero pose that is no pose, in a room turned by %d°', (degrees) => {
    const text = foreignBvh(talking(), { alongBones: true, world: aboutX(degrees) });
    expectAlike(readBvh(text), talking(), 5);
  });

  test.for([false, true])(
    'a T-pose before the take is the rest pose, and is not shown',
    (alongBones) => {
      // The head stays bowed, which an average pose would take for its rest.
      const take = talking();
      for (let frame = 0; frame < take.frames; frame++) turn(take, frame, 'head', [0.5, 0, 0]);
      const [posed, expected] = [sliceMotion(take), sliceMotion(take)];
      posed.rotations.set(createMotion(1, 30).rotations);
      expected.rotations.copyWithin(0, POSE_SIZE, 2 * POSE_SIZE);
      expected.pelvis[0] = expected.pelvis[3];
      const notes = [];
      const read = readBvh(foreignBvh(posed, { alongBones }), {
        onNote: (note) => notes.push(note),
      });
      expectAlike(read, expected);
      expect(notes).toEqual([expect.stringContaining('T-pose')]);
    },
  );

  test('a first frame that is blended with the zero pose is replaced, and a cut is not', () => {
    const openingWith = (lowered) => {
      const motion = talking();
      turn(motion, 0, 'left_shoulder', [0, 0, -lowered]);
      turn(motion, 0, 'right_shoulder', [0, 0, lowered]);
      turn(motion, 0, 'left_elbow', [0, -lowered, 0]);
      const at = positionsOf(readBvh(foreignBvh(motion)));
      return Math.abs(at(0, JOINT.right_wrist)[1] - at(1, JOINT.right_wrist)[1]);
    };
    expect(openingWith(0.35)).toBe(0);
    expect(openingWith(2)).toBeGreaterThan(0.01);
  });

  test('an actor who begins in a T-pose keeps it', () => {
    const motion = createMotion(10, 30);
    for (let frame = 0; frame < 10; frame++)
      turn(motion, frame, 'left_shoulder', [0, 0, -0.15 * frame]);
    expectAlike(readBvh(foreignBvh(motion)), motion);
  });

  test("SMPL-X's names on a Z-up skeleton are not taken for a file of ours", () => {
    const upright = writeBvh(talking());
    // As Blender exports it: every offset and position turned, and the channels renamed to match.
    const [header, rows] = upright.split(/(?<=Frame Time: .*\n)/);
    const zUp =
      header
        .replace(/OFFSET (\S+) (\S+) (\S+)/g, (_, x, y, z) => `OFFSET ${x} ${-z / 2} ${y}`)
        .replace(/[YZ](?=rot|pos)/g, (axis) => (axis === 'Y' ? 'Z' : 'Y')) +
      rows.replace(/.+/g, (row) =>
        row
          .split(' ')
          .map((value, i) => (i === 2 || (i > 2 && i % 3 === 0) ? -value : value))
          .join(' '),
      );
    const [ours, source] = [positionsOf(readBvh(zUp)), positionsOf(talking())];
    expectClose(ours(5, JOINT.left_wrist), source(5, JOINT.left_wrist), 0.05);
  });

  test('a person who lies on the floor is not stood up', () => {
    const motion = createMotion(3, 30);
    for (const frame of [0, 1, 2]) {
      turn(motion, frame, 'pelvis', [Math.PI / 2, 0, 0]);
      motion.pelvis[frame * 3 + 1] = 0.12;
    }
    const at = positionsOf(readBvh(foreignBvh(motion)));
    expect(at(0, JOINT.head)[2] - at(0, JOINT.pelvis)[2]).toBeCloseTo(0.595, 2);
  });

  test('an unknown skeleton is refused, and read with a map', () => {
    const text = foreignBvh(talking(), { nameOf: (joint) => `Bone ${joint}` });
    expect(() => readBvh(text)).toThrow(/pelvis/);
    const map = Object.fromEntries(JOINT_NAMES.slice(0, 22).map((name, i) => [name, `Bone ${i}`]));
    expectAlike(readBvh(text, { map }), talking());
  });
});

describe('text', () => {
  const clean = foreignBvh(talking(4));

  test.for([
    ['Windows line ends', (text) => text.replaceAll('\n', '\r\n')],
    ['old Mac line ends', (text) => text.replaceAll('\n', '\r')],
    ['a byte order mark', (text) => `\ufeff${text}`],
    ['tabs and empty lines', (text) => text.replaceAll(' ', '\t').replaceAll('\n', ' \n\n')],
    [
      'lower case',
      (text) =>
        text.replace(/\b[A-Z]{4,}|Frame|Time|[XYZ](?=rot|pos)/g, (word) => word.toLowerCase()),
    ],
    ['decimal commas', (text) => text.replaceAll('.', ',')],
    ['braces beside names', (text) => text.replaceAll('\n{', '{')],
    ['other spaces around colons', (text) => text.replace('s: ', 's:').replace('e: ', 'e : ')],
    ['no last line end', (text) => text.trimEnd()],
  ])('%s change nothing', ([, resave]) => {
    expect(readBvh(new TextEncoder().encode(resave(clean)))).toEqual(readBvh(clean));
  });

  test('whole rows count for more than the stated number', () => {
    for (const stated of [3, 4_000_000_000]) {
      const notes = [];
      const text = clean.replace('Frames: 4', `Frames: ${stated}`);
      expect(readBvh(text, { onNote: (note) => notes.push(note) })).toEqual(readBvh(clean));
      expect(notes).toEqual([expect.stringContaining(`states ${stated} frames and holds 4`)]);
    }
  });

  test('a mistake is named with its line', () => {
    const lines = clean.trimEnd().split('\n').length;
    expect(() => readBvh('')).toThrow('not a BVH file');
    expect(() => readBvh(clean.slice(0, -60))).toThrow(`Line ${lines} should have 69 numbers`);
    expect(() => readBvh(clean.replace(/\S+\n$/, 'nan'))).toThrow(`Line ${lines} has "nan" where`);
    expect(() => readBvh(clean.replace('Yposition', 'Wposition'))).toThrow(
      'Line 5 has "Wposition"',
    );
    expect(() => readBvh(clean.slice(0, clean.indexOf('}')))).toThrow('The file ends where');
    expect(() => readBvh(clean.replace(/Time: .*/, 'Time: 0'))).toThrow('frame time 0');
    expect(() => readBvh(clean.replace(/(Time: .*)[^]*/, '$1'))).toThrow('no frames');
    const deep = `HIERARCHY ROOT a { OFFSET 0 0 0 ${'JOINT a { OFFSET 0 0 0 '.repeat(1e5)}`;
    expect(() => readBvh(deep)).toThrow('over 2000 joints');
  });
});

describe('writing', () => {
  const positions = (motion) => forwardKinematics(motion).positions;

  test('a bent finger comes back from BVH and from glTF, with no model file', async () => {
    const motion = createMotion(2, 30);
    turn(motion, 1, 'left_index1', [0, 0, -1.2]);
    const at = positionsOf(motion);
    expect(at(0, JOINT.left_index3)[1] - at(1, JOINT.left_index3)[1]).toBeGreaterThan(0.04);
    for (const read of [readBvh(writeBvh(motion)), await readGlbMotion(await writeGlb(motion))])
      expectClose(positions(read), positions(motion), 1e-5);
  });

  test.for([12.5, 30_000 / 1001, 120])(
    'any motion at %d fps comes back, and three.js plays it',
    (fps) => {
      const motion = randomMotion(fps, 12, fps);
      // Right angles about X are where Z and Y become one.
      turn(motion, 3, 'left_knee', [Math.PI / 2, 0, 0]);
      motion.rotations.set([0.5, 0.5, 0.5, 0.5], 4 * POSE_SIZE);
      const text = writeBvh(motion);
      expect(readBvh(text).fps).toBe(fps);
      expectClose(positions(readBvh(text)), positions(motion), 2e-5);
      const at = playInThree(text);
      const played = [...Array(12).keys()].flatMap((frame) =>
        JOINT_NAMES.flatMap((name) => at(frame, name).map((centimetres) => centimetres / 100)),
      );
      expectClose(played, positions(motion), 2e-5);
    },
  );

  test('angles do not jump through pirouettes and somersaults', () => {
    const motion = createMotion(100, 30);
    for (let frame = 0; frame < 100; frame++) {
      turn(motion, frame, 'pelvis', [0, frame / 10, 0]);
      turn(motion, frame, 'left_hip', [frame / 10, 0, 0]);
    }
    const { values, width } = parseBvh(writeBvh(motion));
    const steps = values.subarray(width).map((value, i) => Math.abs(value - values[i]));
    expect(Math.max(...steps)).toBeCloseTo(18 / Math.PI, 2);
  });
});

describe('recorded files', () => {
  const mixamo = (side, part) =>
    (side === 'left' ? 'Left' : 'Right') +
    ['Arm', 'ForeArm', 'Hand', 'UpLeg', 'Leg', 'Foot'][[...ARM, ...LEG].indexOf(part)];
  const daz = (side, part) =>
    side[0] + ['Shldr', 'ForeArm', 'Hand', 'Thigh', 'Shin', 'Foot'][[...ARM, ...LEG].indexOf(part)];
  const makeHuman = (side, part) =>
    ['upperarm01', 'lowerarm01', 'wrist', 'upperleg01', 'lowerleg01', 'foot'][
      [...ARM, ...LEG].indexOf(part)
    ] + (side === 'left' ? '.L' : '.R');

  function expectLimbsFollow(path, nameOf, { zUp = false, from = 0 } = {}) {
    const text = readFileSync(path, 'utf8');
    const motion = readBvh(text);
    expect(motion.frames).toBe(Number(/Frames:\s*(\d+)/.exec(text)[1]));
    const [ours, played] = [positionsOf(motion), playInThree(text)];
    let worst = 0;
    for (let frame = from; frame < motion.frames; frame += Math.ceil(motion.frames / 12)) {
      for (const [side, ...ends] of LIMBS) {
        const source = ends
          .map((part) => played(frame, nameOf(side, part)))
          .map(([x, y, z]) => (zUp ? [x, z, -y] : [x, y, z]));
        const read = ends.map((part) => ours(frame, JOINT[`${side}_${part}`]));
        worst = Math.max(worst, degreesBetween(...read, ...source));
      }
    }
    expect(worst, path).toBeLessThan(5);
    return motion;
  }

  test('CMU, whose first frame is a T-pose', (context) => {
    const path = testData(context, 'bodies/bvh/cmu_01_01.bvh');
    const motion = expectLimbsFollow(path, mixamo, { from: 1 });
    expect(motion.fps).toBe(120);
    expect(positionsOf(motion)(0, JOINT.right_wrist)[1]).toBeLessThan(1);
  });

  test('PyMO, with its 23 joints in inches', (context) => {
    const path = testData(context, 'bodies/bvh/pymo_AV_8Walk_Meredith_HVHA_Rep1.bvh');
    expect(expectLimbsFollow(path, mixamo).fps).toBe(120);
    expect(parseBvh(readFileSync(path)).nodes.filter((node) => !node.isEndSite)).toHaveLength(23);
  });

  test('MakeHuman, with Z up and both three and six channels', (context) => {
    const path = testData(context, 'bodies/bvh/makehuman_tpose.bvh');
    const at = positionsOf(expectLimbsFollow(path, makeHuman, { zUp: true }));
    expect(at(0, JOINT.head)[1]).toBeCloseTo(1.55, 1);
  });

  test(
    'every salsa dancer, with no jump out of the first frame',
    { timeout: 60_000 },
    (context) => {
      const pairs = readdirSync(testData(context, 'salsa')).filter((name) =>
        name.startsWith('pair'),
      );
      expect(pairs).toHaveLength(14);
      for (const pair of pairs)
        for (const file of ['a.bvh', 'b.bvh']) {
          const path = testData(context, 'salsa', pair, file);
          const at = positionsOf(expectLimbsFollow(path, daz, { from: 1 }));
          expectClose(at(0, JOINT.left_wrist), at(1, JOINT.left_wrist), 0.1, path);
        }
    },
  );
});
