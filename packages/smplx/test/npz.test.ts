import { createMotion, readNpz, resampleMotion, sliceMotion, writeNpz } from '@dyad/smplx';
import { unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { readNpy, writeNpy } from '../src/files/npy.js';
import { expectSameMotion, fixture, randomMotion, waveMotion } from './helpers.js';

function edited(edit: (members: Record<string, Uint8Array>) => unknown) {
  const members = unzipSync(writeNpz(waveMotion()));
  edit(members);
  return zipSync(members);
}

test.for(['float32', 'float64-fortran-compressed', 'big-endian'])("reads NumPy's %s", (name) => {
  const motion = readNpz(fixture(`${name}.npz`));
  expectSameMotion(motion, waveMotion());
  expect(motion.face).toEqual(waveMotion().face);
  expect(motion.valid).toEqual(waveMotion().valid);
});

test('writes the file that python/fixtures/smplx.py checks with NumPy', () => {
  expect(writeNpz(waveMotion())).toEqual(new Uint8Array(fixture('written.npz')));
});

test('writes at 30 fps, and adds no face or mask', () => {
  const motion = randomMotion(1, 10, 25);
  const read = readNpz(writeNpz(motion));
  expectSameMotion(read, resampleMotion(motion, 30));
  expect(Object.keys(read)).toEqual(['fps', 'frames', 'rotations', 'pelvis']);
});

test('accepts NaN only in frames marked invalid', () => {
  const motion = readNpz(fixture('lost-frame.npz'));
  expect(sliceMotion(motion, 1, 2).rotations).toEqual(sliceMotion(motion, 0, 1).rotations);
  expect(() => readNpz(fixture('unmarked-nan.npz'))).toThrow('NaN in "rotations" at frame 1');
});

test('marked poses of SMPL-H are read too', () => {
  expectSameMotion(readNpz(fixture('smplh.npz')), {
    ...waveMotion(),
    rotations: createMotion(3, 30).rotations,
  });
});

test('a batch of one is the same motion, with its mask', () => {
  const file = edited((files) => {
    for (const name of ['poses.npy', 'trans.npy', 'expressions.npy', 'valid.npy']) {
      const { shape, values } = readNpy(files[name], name);
      files[name] = writeNpy('<f4', [1, ...shape], values);
    }
  });
  expect(readNpz(file)).toEqual(readNpz(writeNpz(waveMotion())));
});

test('refuses what it cannot read correctly', () => {
  expect(() => readNpz(new Uint8Array())).toThrow('not an .npz');
  expect(() => readNpz(fixture('float32.npz').subarray(0, 2000))).toThrow('cut short');
  expect(() => readNpz(edited((files) => (files['poses.npy'] = files['trans.npy'])))).toThrow(
    '(3, 3); it must be (frames, 165 or 156',
  );
  expect(() => readNpz(edited((files) => delete files['trans.npy']))).toThrow('no "trans"');
  expect(() => readNpz(edited((files) => files['dyad_format.npy'].fill(2, -4, -3)))).toThrow(
    'update dyad',
  );
  expect(() =>
    readNpz(edited((files) => (files['poses.npy'] = files['poses.npy'].slice(0, 500)))),
  ).toThrow('"poses" is damaged');
  expect(() => writeNpz(createMotion(0, 30))).toThrow('no frames');
});

test("a frame's time in place of the rate is refused", () => {
  const time = writeNpy('<f4', [], Float32Array.of(1 / 30));
  const file = edited((files) => (files['mocap_frame_rate.npy'] = time));
  expect(() => readNpz(file)).toThrow('"mocap_frame_rate" is 0.0333; give frames a');
});
