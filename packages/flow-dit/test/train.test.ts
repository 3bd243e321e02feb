import { Random } from '@dyad/core-tensor';
import { trainFlow } from '@dyad/flow-dit';
import { expectSameInPieces, expectSameRecomputed } from '@dyad/testing/training';
import { test } from 'vitest';
import { device, tinyConfig, USUAL } from './planted.js';

const config = tinyConfig([{ speech: { ...USUAL.speech, attended: true } }], {
  generates: ['face'],
  layers: 4,
  frames: 64,
  changeWeight: 1,
});

/** Its face is lost from frame `lost` on. */
function example(lost, weight) {
  const random = new Random(lost);
  const track = (width, given) => ({
    frames: 80,
    width,
    values: Float32Array.from({ length: 80 * width }, (_, i) =>
      i < given * width ? random.normal() : NaN,
    ),
  });
  return { frames: 80, weight, tracks: { face: track(7, lost), speech: track(2, 80) } };
}
const examples = [example(80, 1), example(40, 3), example(8, 0.5)];
const trainer = (options) =>
  trainFlow(device, config, { training: examples, heldOut: examples }, options);

test('pieces with lost frames and unequal weights add up to the whole batch', () =>
  expectSameInPieces(device, trainer));

test('recomputing the blocks gives the same model in less memory', () =>
  expectSameRecomputed(device, trainer, 0.45));
