import { createDevice } from '@dyad/core-tensor';
import { CODEC_PRESETS, featureWidth, trainCodec } from '@dyad/rvq-vae';
import { seeded } from '@dyad/testing';
import { expectSameInPieces, expectSameRecomputed } from '@dyad/testing/training';
import { test } from 'vitest';

const device = await createDevice({ kind: 'wasm' });
const config = { ...CODEC_PRESETS.starter, width: 16, codeDim: 4, codebookSize: 16 };

const clip = (seed) => ({
  steps: 300,
  values: Float32Array.from({ length: 600 * featureWidth(config) }, seeded(seed)),
  valid: Uint8Array.from({ length: 300 }, (_, step) => Number(step !== 100)),
});
const corpus = { training: [clip(1), clip(2)], heldOut: [clip(3)] };
const trainer = (options) => trainCodec(device, config, corpus, { ...options, frames: 24 });

test('a batch in pieces moves weights and codebooks as the whole batch does', () =>
  expectSameInPieces(device, trainer));

test('recomputing encoders and decoders gives the same codec in less memory', () =>
  expectSameRecomputed(device, trainer, 0.8));
