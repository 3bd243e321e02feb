import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { concat, createDevice, decodeSafetensors, scope, slice } from '@dyad/core-tensor';
import { filesOf, FRAME_SAMPLES, Mimi } from '@dyad/speech';
import { babble } from '@dyad/testing';
import { tinyMimiFiles } from '@dyad/testing/mimi';
import { onTestFinished } from 'vitest';

export const KYUTAI_FILE = 'tokenizer-e351c8d8-checkpoint125.safetensors';

/** Written by python/fixtures/mimi.py. */
export const fixture = (name) => fileURLToPath(new URL(`fixtures/mimi/${name}`, import.meta.url));
export const tensorsOf = (name) => decodeSafetensors(readFileSync(fixture(name))).tensors;

export const voice = (seed, frames) =>
  Float32Array.from(babble(seed, (frames * FRAME_SAMPLES) / 24_000, 24_000), (value) => 3 * value);

export async function wasm() {
  const device = await createDevice({ kind: 'wasm' });
  onTestFinished(() => device.dispose());
  return device;
}

export const tinyMimi = (device, sizes = {}, options = {}) =>
  Mimi.load(device, filesOf(tinyMimiFiles({ codebookSize: 64, ...sizes })), options);

/** Steps an encoder through equally long voices, `chunk` frames at a time, and joins what it gives. */
export async function encodeInChunks(mimi, voices, chunk) {
  const { device } = mimi;
  const [batch, { length }] = [voices.length, voices[0]];
  const encoder = mimi.encoder({ batch, frames: chunk });
  const [codes, latents, ...states] = await scope(() => {
    const audio = concat(
      voices.map((samples) => device.tensor(samples, [1, length])),
      0,
    );
    const steps = [];
    for (let at = 0; at < length; at += chunk * FRAME_SAMPLES) {
      const end = Math.min(length, at + chunk * FRAME_SAMPLES);
      const { codes, latents, states } = encoder.step(slice(audio, 1, at, end));
      steps.push([codes, latents, ...states]);
    }
    return device.read(
      steps[0].map((_, part) =>
        concat(
          steps.map((step) => step[part]),
          1,
        ),
      ),
    );
  });
  encoder.dispose();
  return { codes, latents, states };
}
