import { createDevice } from '@dyad/core-tensor';
import { trainDyaPlex, WITHHELD } from '@dyad/dyaplex';
import { seeded } from '@dyad/testing';
import { expectSameInPieces, expectSameRecomputed } from '@dyad/testing/training';
import { test } from 'vitest';
import { noise, SLOTS, tinyModel } from './tiny.js';

const device = await createDevice({ kind: 'wasm' });
const { codec, config } = tinyModel(device);

/** This share of its codes is invalid, so that pieces differ in how much they supervise. */
function passage(seed, invalid) {
  const random = seeded(seed);
  const frames = 12;
  return {
    frames,
    codes: Int32Array.from({ length: frames * 2 * SLOTS }, () =>
      random() < invalid ? WITHHELD : 7 * random(),
    ),
    speech: noise(frames * 2 * config.tower.speechWidth, seed),
    talking: Int32Array.from({ length: frames * 2 }, () => 2 * random()),
  };
}
const passages = [0, 0.5, 0.9, 1].map((invalid, seed) => passage(seed, invalid));
const trainer = (options) =>
  trainDyaPlex(
    codec,
    { ...config.tower, blocks: 6 },
    { training: passages, heldOut: passages },
    options,
  );

test('pieces that are masked unequally add up to the whole batch', () =>
  expectSameInPieces(device, trainer));

test('recomputing the blocks gives the same tower in less memory', () =>
  expectSameRecomputed(device, trainer, 0.4));
