import {
  axisAngleToQuat,
  createMotion,
  forwardKinematics,
  JOINT,
  NPZ_LAYOUTS,
  npzLayout,
  readNpz,
  REST_JOINTS,
  writeNpz,
} from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import { unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { readNpy, writeNpy } from '../src/files/npy.js';
import {
  convert,
  expectSameMotion,
  fixture,
  matrices,
  positionsOf,
  randomMotion,
  wave,
} from './helpers.js';

const FOREIGN = NPZ_LAYOUTS.slice(1);
const handMean = wave(90, 3).map((value) => value / 2);
const theirs = (layout) => fixture(`layouts/${layout}.npz`);

/** The motion of python/fixtures/motion_files.py, as far as a layout holds it. */
function standing(layout) {
  const poses = wave(3 * 165, 0).map((value) => 0.2 * value);
  if (layout === 'amass-smplh' || layout === 'seamless')
    for (const frame of [0, 1, 2]) poses.fill(0, frame * 165 + 66, frame * 165 + 75);
  const width = { beat2: 100, seamless: 137 }[layout];
  return {
    fps: layout.startsWith('amass') ? 120 : 30,
    frames: 3,
    rotations: new Float32Array(convert(axisAngleToQuat, poses, 3, 4)),
    pelvis: Float32Array.from(wave(9, 1), (value, i) => 0.02 * value + [1, 0.96, 2][i % 3]),
    face: width && { width, values: new Float32Array(wave(3 * width, 2)) },
    valid: layout === 'seamless' ? Uint8Array.of(1, 0, 1) : undefined,
  };
}

/** The least height of either foot above where it is at rest. */
function clearance(motion) {
  const at = positionsOf(motion);
  const feet = [JOINT.left_ankle, JOINT.right_ankle, JOINT.left_foot, JOINT.right_foot];
  const frames = [...Array(motion.frames).keys()].filter((frame) => motion.valid?.[frame] !== 0);
  return Math.min(
    ...frames.flatMap((frame) => feet.map((joint) => at(frame, joint)[1] - REST_JOINTS[joint][1])),
  );
}

const floats = (shape, values) => writeNpy('<f4', shape, Float32Array.from(values));

/** One frame under keys that say nothing, with the pelvis at `pelvis`. */
function bare({ root = [0, 0, 0], pelvis = [0, 0.96, 0], curl = 0 }, more = {}) {
  const poses = new Float32Array(165);
  poses.set(root);
  for (let joint = 25; joint < 55; joint++) poses[joint * 3 + 2] = joint < 40 ? -curl : curl;
  const trans = pelvis.map((value, c) => value - [0.003, -0.351, 0.012][c]);
  return zipSync({
    'poses.npy': floats([1, 165], poses),
    'trans.npy': floats([1, 3], trans),
    'mocap_frame_rate.npy': floats([], [30]),
    ...more,
  });
}

const headAbovePelvis = (motion) => positionsOf(motion)(0, JOINT.head)[1] - motion.pelvis[1];

test.for(FOREIGN)("reads NumPy's %s upright, with the right hands, on the floor", (layout) => {
  const [motion, expected] = [readNpz(theirs(layout), { handMean }), standing(layout)];
  expect(npzLayout(theirs(layout))).toBe(layout);
  expect(Math.abs(clearance(motion))).toBeLessThan(1e-6);
  const lift = motion.pelvis[1] - expected.pelvis[1];
  expect(Math.abs(lift)).toBeLessThan(0.1);
  expected.pelvis = expected.pelvis.map((value, i) =>
    layout === 'seamless' ? [0, motion.pelvis[1], 0][i % 3] : value + [0, lift, 0][i % 3],
  );
  expectSameMotion(motion, expected);
  expect(motion.valid).toEqual(expected.valid);
  // Seamless lost the face in the last frame.
  if (layout === 'seamless') expected.face.values.copyWithin(2 * 137, 137);
  expect(motion.face).toEqual(expected.face);
});

test.for(FOREIGN)('writes the arrays that NumPy and SciPy make for %s', (layout) => {
  const ours = unzipSync(writeNpz(standing(layout), { layout, handMean }));
  const skipped = /^(gender|model|surface|markers|smplh:translation|movement:is_valid)/;
  for (const [name, npy] of Object.entries(unzipSync(theirs(layout)))) {
    if (skipped.test(name)) continue;
    const [actual, expected] = [readNpy(ours[name], name), readNpy(npy, name)];
    expect(actual.shape, name).toEqual(expected.shape);
    const comparable = ({ values }) => {
      if (name.includes('global_orient')) return matrices(convert(axisAngleToQuat, values, 3, 4));
      // A 1 in front, since arrays of zeros are to be compared too.
      return [1, ...values.subarray(0, name.startsWith('movement') ? 6 : undefined)];
    };
    expectClose(comparable(actual), comparable(expected), 1e-5, name);
  }
});

test.for(NPZ_LAYOUTS)('any motion comes back from %s within a millimetre', (layout) => {
  for (let seed = 0; seed < 10; seed++) {
    const motion = { ...randomMotion(seed), valid: Uint8Array.of(1, 1, 0, 1, 1, 1) };
    const width = { beat2: 100, seamless: seed % 2 ? 137 : 5 }[layout] ?? 7;
    motion.face = { width, values: new Float32Array(wave(6 * width, seed)) };
    // What a file states is not overruled.
    const read = readNpz(writeNpz(motion, { layout }), { up: 'z', hands: 'relaxed' });
    expectClose(forwardKinematics(read).positions, forwardKinematics(motion).positions, 1e-5);
    expect([read.face, read.valid]).toEqual([motion.face, motion.valid]);
  }
});

test.for(NPZ_LAYOUTS)('%s says so if it has no place for a moving jaw', (layout) => {
  const notesOn = (motion) => {
    const notes = [];
    writeNpz(motion, { layout, handMean, onNote: (note) => notes.push(note) });
    return notes;
  };
  const isSmplh = layout === 'amass-smplh' || layout === 'seamless';
  expect(notesOn(standing('beat2'))).toEqual(isSmplh ? [expect.stringContaining('jaw')] : []);
  expect(notesOn(createMotion(2, 30))).toEqual([]);
});

test("only AMASS's layouts keep another frame rate", () => {
  const rates = NPZ_LAYOUTS.map((layout) => readNpz(writeNpz(randomMotion(0, 6, 25), { layout })));
  expect(rates.map(({ fps }) => fps)).toEqual([30, 25, 25, 30, 30]);
  expect(() => writeNpz(createMotion(1, 30), { layout: 'amass' })).toThrow('choose from dyad,');
});

test('without a body model a relaxed hand of our own stands in, and that is said', () => {
  const notes = [];
  const motion = readNpz(bare({}), { hands: 'relaxed', onNote: (note) => notes.push(note) });
  expect(notes).toEqual([expect.stringContaining("dyad's own stands in")]);
  const at = positionsOf(motion);
  for (const side of ['left', 'right']) {
    for (const finger of ['index', 'middle', 'ring', 'pinky', 'thumb']) {
      const tip = JOINT[`${side}_${finger}3`];
      const fall = REST_JOINTS[tip][1] - at(0, tip)[1];
      expect(fall, `${side} ${finger}`).toBeGreaterThan(0.015);
      expect(fall, `${side} ${finger}`).toBeLessThan(0.05);
    }
  }
  expect(() => readNpz(bare({}), { hands: 'relaxed', handMean: [1] })).toThrow('90');
});

test('the hands of a file with bare keys are told by their curl, or asked for', () => {
  const curlOf = (curl, options) => {
    const { rotations } = readNpz(bare({ curl }), {
      handMean: Array.from({ length: 90 }, (_, i) => (i % 3 === 2 ? (i < 45 ? -0.7 : 0.7) : 0)),
      ...options,
    });
    return 2 * Math.asin(rotations[JOINT.right_index2 * 4 + 2]);
  };
  expectClose([curlOf(0.8), curlOf(0), curlOf(-0.5)], [0.8, 0, 0.2], 1e-6);
  expect(() => curlOf(0.1)).toThrow('--hands');
  expectClose(
    [curlOf(0.1, { hands: 'flat' }), curlOf(0.1, { hands: 'relaxed' })],
    [0.1, 0.8],
    1e-6,
  );
});

test('the up axis is the one that the person stands along, whatever the keys', () => {
  const amass = { 'dmpls.npy': floats([1, 8], Array(8).fill(0)) };
  for (const more of [{}, amass]) {
    for (const [turn, pelvis] of [
      [0, [0, 0.96, 0.1]],
      [0, [0, -0.351, 0]],
      [Math.PI / 2, [0, 0.1, 0.96]],
      [Math.PI, [0, 0.2, 4]],
    ]) {
      const motion = readNpz(bare({ root: [turn, 0, 0], pelvis }, more));
      expectClose([headAbovePelvis(motion), motion.pelvis[1]], [0.595, 0.961], 1e-3);
    }
  }
  // On its back in a Z-up room, a body has the root rotation of one that stands along Y.
  expect(headAbovePelvis(readNpz(bare({ pelvis: [0, 0.3, 0.12] }, amass)))).toBeLessThan(0.1);
});

test('where a person may be standing or lying, the up axis is asked for', () => {
  const file = bare({ root: [Math.PI / 2, 0, 0], pelvis: [0, 0.12, 0] });
  expect(() => readNpz(file)).toThrow('--up y, z or -y');
  expect(headAbovePelvis(readNpz(file, { up: 'z' }))).toBeCloseTo(0.595, 2);
  expect(headAbovePelvis(readNpz(file, { up: 'y' }))).toBeLessThan(0);
  expect(readNpz(file, { bodyOnly: true }).frames).toBe(1);
});

test("the smplx package's argument names are read as poses are", () => {
  const poses = wave(165, 0).map((value) => 0.2 * value);
  const spans = { global_orient: 3, body_pose: 63, jaw_pose: 3, leye_pose: 3, reye_pose: 3 };
  let at = 0;
  const parts = Object.entries({ ...spans, left_hand_pose: 45, right_hand_pose: 45 }).map(
    ([key, width]) => [`${key}.npy`, floats([1, width], poses.subarray(at, (at += width)))],
  );
  const members = {
    ...Object.fromEntries(parts),
    'transl.npy': floats([1, 3], [0, 1.3, 0]),
    'fps.npy': floats([], [25]),
  };
  const motion = readNpz(zipSync(members), { hands: 'flat' });
  expect(motion.fps).toBe(25);
  expectClose(motion.rotations, convert(axisAngleToQuat, poses, 3, 4), 1e-6);
  const components = { ...members, 'left_hand_pose.npy': floats([1, 12], wave(12, 0)) };
  expect(() => readNpz(zipSync(components))).toThrow('(1, 12); it must be (1, 45)');
});

test('fingers under keys that are not read are named, as are the keys beside a missing one', () => {
  const widths = { root_orient: 3, pose_body: 63, trans: 3 };
  const notesOn = (more) => {
    const members = Object.entries({ ...widths, ...more }).map(([key, width]) => [
      `${key}.npy`,
      floats([1, width], Array(width).fill(key === 'fps' ? 30 : 0)),
    ]);
    const notes = [];
    readNpz(zipSync(Object.fromEntries(members)), { up: 'y', onNote: (note) => notes.push(note) });
    return notes.join();
  };
  expect(notesOn({ fps: 1, pose_lhand: 45, pose_rhand: 45 })).toContain(
    '"pose_lhand", "pose_rhand"',
  );
  expect(notesOn({ fps: 1, lhand_pose: 45 })).toContain('"lhand_pose" are left out');
  expect(notesOn({ fps: 1, poses: 66, pose_hand: 90 })).toContain('"pose_hand" are left out');
  for (const whole of [{}, { pose_hand: 90 }, { poses: 156, pose_hand: 90 }, { handedness: 1 }])
    expect(notesOn({ fps: 1, ...whole })).toBe('');
  expect(() => notesOn({ FPS: 1 })).toThrow(/no "mocap_frame_rate" among .*"trans", "FPS"/);
});

test("Seamless's frame rate follows from the recording's length", () => {
  const members = unzipSync(writeNpz(createMotion(6000, 30), { layout: 'seamless' }));
  delete members['dyad_layout.npy'];
  const file = zipSync(members, { level: 0 });
  const notes = [];
  const onNote = (note) => note.includes('frame rate') && notes.push(note);
  const rateFor = (seconds) => readNpz(file, { seconds, onNote }).fps;
  expect([200.1, 200.21, 125.13].map(rateFor)).toEqual([30, 30_000 / 1001, 48_000 / 1001]);
  expect(notes).toEqual([]);
  expect([undefined, 170].map(rateFor)).toEqual([30, 30]);
  expect(notes).toHaveLength(2);
});

test('centimetres, millimetres and degrees are pointed out, and read as they are', () => {
  /** Sways by 3 cm over feet that stay put, on legs of 0.8 m. */
  const swaying = ({ perMetre = 1, perRadian = 1, height = 0, speed = 0 }) => {
    const [poses, trans] = [new Float32Array(60 * 66), new Float32Array(60 * 3)];
    for (let frame = 0; frame < 60; frame++) {
      const x = 0.03 * Math.sin(frame / 10);
      for (const hip of [JOINT.left_hip, JOINT.right_hip])
        poses[frame * 66 + hip * 3 + 2] = -Math.asin(x / 0.8) * perRadian;
      poses[frame * 66 + JOINT.left_shoulder * 3 + 2] = -perRadian;
      trans.set([(x + (speed * frame) / 30) * perMetre, height * perMetre, 0], frame * 3);
    }
    const file = zipSync({
      'poses.npy': floats([60, 66], poses),
      'trans.npy': floats([60, 3], trans),
      'fps.npy': floats([], [30]),
    });
    const notes = [];
    const { pelvis } = readNpz(file, { up: 'y', onNote: (note) => notes.push(note) });
    expect(pelvis[30] - pelvis[0]).toBeCloseTo(trans[30], 3);
    return notes;
  };
  for (const sound of [{}, { height: 1.3 }, { height: 9 }, { speed: 0.3 }])
    expect(swaying(sound)).toEqual([]);
  for (const perMetre of [100, 1000]) {
    for (const height of [0, 1.3])
      expect(swaying({ perMetre, height })).toEqual([expect.stringContaining('centimetres')]);
  }
  expect(swaying({ perRadian: 180 / Math.PI })).toEqual([expect.stringContaining('degrees')]);
});
