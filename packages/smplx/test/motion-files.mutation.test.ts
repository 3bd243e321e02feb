import {
  createMotion,
  checkMotion,
  NPZ_LAYOUTS,
  readBvh,
  readNpz,
  writeBvh,
  writeNpz,
} from '@dyad/smplx';
import { seeded } from '@dyad/testing';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { readNpy, readNpyText } from '../src/files/npy.js';
import { foreignBvh } from './bvh-rigs.js';
import { fixture, randomMotion } from './helpers.js';

const WORDS = ['0', '-1', '1e38', '1e999', 'NaN', '4294967295', '', '{', '}', 'ROOT', 'End', '\n'];
const ARCHIVES = [
  ...NPZ_LAYOUTS.slice(1).map((layout) => fixture(`layouts/${layout}.npz`)),
  fixture('float64-fortran-compressed.npz'),
  fixture('big-endian.npz'),
  writeNpz(randomMotion(0, 2), { layout: 'beat2' }),
];

/** One to three changes, each within the `reach` bytes at the start or, if negative, at the end. */
function mutate(bytes, random, reach = bytes.length) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  let text = strFromU8(bytes, true);
  for (let left = pick([1, 1, 2, 3]); left > 0; left--) {
    const place = Math.floor(random() * Math.min(Math.abs(reach), text.length));
    const at = reach < 0 ? text.length - place : place;
    const [before, after] = [text.slice(0, at), text.slice(at)];
    const length = Math.ceil(random() * 200);
    text = pick([
      () => before + String.fromCharCode(random() * 256) + after.slice(1),
      () => before + pick(['\xff\xff\xff\xff', '\xff\xff\xff\x3f', '\0\0\0\0']) + after.slice(4),
      () => before + after.replace(/[\w.-]+/, pick(WORDS)),
      () => before + after.replace(/\d+/, pick(WORDS)),
      () => before + after.slice(length),
      () => before + after.slice(0, length) + after,
      () => before,
    ])();
  }
  return strToU8(text, true);
}

/** Every mutant gives a result or a one-line remedy, and there are enough of both to mean something. */
function expectOrderly(count, attempt) {
  let refusals = 0;
  for (let seed = 0; seed < count; seed++) {
    const read = attempt(seeded(seed), seed);
    let check;
    try {
      check = read();
    } catch (error) {
      expect(error.constructor, `seed ${seed}: ${error.stack}`).toBe(Error);
      expect(error.message, `seed ${seed}`).toMatch(/^[A-Z].*[;:] .*\.$/);
      refusals++;
    }
    check?.();
  }
  expect(refusals / count).toBeGreaterThan(0.2);
  expect(refusals / count).toBeLessThan(0.98);
}

/** A sound motion, with no more frames than the file could hold. */
const soundMotion = (motion) => () => {
  checkMotion(motion);
  expect(motion.frames).toBeLessThan(20);
};

test('mutants of BVH files', () => {
  const files = [
    writeBvh(randomMotion(0, 3)),
    foreignBvh(createMotion(4, 30)),
    foreignBvh(randomMotion(1, 3), { alongBones: true, positions: 'replace' }),
  ].map((text) => strToU8(text));
  expectOrderly(1200, (random, seed) => {
    const mutant = mutate(files[seed % files.length], random);
    return () => soundMotion(readBvh(mutant));
  });
});

test('mutants of .npy arrays', () => {
  const arrays = ARCHIVES.flatMap((archive) => Object.values(unzipSync(archive)));
  expectOrderly(3000, (random, seed) => {
    const mutant = mutate(arrays[seed % arrays.length], random, 128);
    return () => {
      const { length } = readNpyText(mutant, 'x') ?? readNpy(mutant, 'x').values;
      return () => expect(length).toBeLessThan(mutant.length);
    };
  });
});

test('mutants of .npz archives, and of their directories', () => {
  expectOrderly(1500, (random, seed) => {
    const mutant = mutate(ARCHIVES[seed % ARCHIVES.length], random, seed % 2 ? -700 : undefined);
    return () => soundMotion(readNpz(mutant));
  });
});

test('sound .npz archives with a mutant member', () => {
  expectOrderly(1500, (random, seed) => {
    const members = unzipSync(ARCHIVES[seed % ARCHIVES.length]);
    const name = Object.keys(members)[Math.floor(random() * Object.keys(members).length)];
    members[name] = mutate(members[name], random, seed % 2 ? 128 : undefined);
    const mutant = zipSync(members, { level: 0 });
    return () => soundMotion(readNpz(mutant, { bodyOnly: seed % 5 === 0 }));
  });
});

test('a directory that claims more than the file can hold is refused at once', () => {
  const file = writeNpz(createMotion(1, 30));
  const claiming = (change) => {
    const copy = Buffer.from(file);
    change(copy);
    return () => readNpz(copy);
  };
  const entry = Buffer.from(file).indexOf('PK\x01\x02');
  expect(claiming((copy) => copy.writeUInt32LE(1e9, entry + 24))).toThrow('not an .npz');
  expect(claiming((copy) => copy.writeUInt32LE(0xfffefffe, file.length - 14))).toThrow(
    'not an .npz',
  );
});
