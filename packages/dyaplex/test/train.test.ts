import { createDevice, Initializer } from '@dyad/core-tensor';
import { DECODINGS, DyaPlex, teacherForce, trainDyaPlex, WITHHELD } from '@dyad/dyaplex';
import { expectClose, seeded } from '@dyad/testing';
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
const trainer = (decoding) => (options) =>
  trainDyaPlex(
    codec,
    { ...config.tower, blocks: 6, depthBlocks: 6, decoding },
    { training: passages, heldOut: passages },
    options,
  );

test.for(DECODINGS)('%s: pieces that are masked unequally add up to the whole batch', (decoding) =>
  expectSameInPieces(device, trainer(decoding)),
);

test.for(DECODINGS)('%s: recomputing the blocks gives the same tower in less memory', (decoding) =>
  expectSameRecomputed(device, trainer(decoding), 0.4),
);

test("with speechNorm, states as faint as Mimi's count as much as states of unit size", async () => {
  const logitsOf = async (speechNorm, speech) => {
    const tower = { ...config.tower, speechNorm };
    const model = new DyaPlex(new Initializer(device, 1), { ...config, tower });
    const [logits] = await device.read([teacherForce(model, [{ ...passages[0], speech }]).logits]);
    return logits;
  };
  const [{ speech }, width] = [passages[0], config.tower.speechWidth];
  const unit = speech.map((x, i) => {
    const state = speech.subarray(i - (i % width), i - (i % width) + width);
    return (x * Math.sqrt(width)) / Math.hypot(...state);
  });
  const faint = speech.map((x) => 0.005 * x);
  expectClose(await logitsOf(true, faint), await logitsOf(false, unit), 1e-4);
});
