// What the shipped weights must do. recipes/starter/evaluate.ts measures the same at more length.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { createDevice } from '@dyad/core-tensor';
import { animate, DyaPlex, PRESETS, restingPose } from '@dyad/dyaplex';
import { sliceMotion } from '@dyad/smplx';
import { DYAPLEX_URL, SAMPLE_URL } from '@dyad/starter';
import { expectClose, needs, withPage } from '@dyad/testing';
import { expect, test } from 'vitest';
import { mean } from '../starter/measure.js';
import { bent } from '../starter/motion/bend.js';
import { DEGREE, SPINE, toMotion, toPoses } from '../starter/motion/pose.js';
import { left, right, testLifelike } from './lifelike.js';

const model = DyaPlex.load(await createDevice({ kind: 'wasm' }), readFileSync(DYAPLEX_URL));

test('the weights are the starter preset, say where they came from, and leave room for more', () => {
  expect(model.config).toEqual(PRESETS.starter);
  expect(model.data).toContain('rehearsal corpus');
  const assets = new URL('.', DYAPLEX_URL);
  const sizes = readdirSync(assets).map((name) => statSync(new URL(name, assets)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(20e6);
  expect(left.length / 24_000).toBeGreaterThan(20);
  expect(left.length / 24_000).toBeLessThan(30);
});

testLifelike((voices) => animate(model, voices));

test('B mirrors a posture that A holds, though the voices are the same', async () => {
  const rest = await restingPose(model);
  const voices = { a: left.slice(0, 20 * 24_000), b: right.slice(0, 20 * 24_000) };
  const turnBeside = async (turn) => {
    const partner = toMotion(Array(20 * 30).fill(bent({ turn })), rest);
    const turns = [];
    for (const seed of [0, 1, 2]) {
      const { b } = await animate(model, voices, { partner, seed });
      for (const pose of toPoses(b, rest)) {
        turns.push(SPINE.reduce((sum, joint) => sum + pose[joint * 3 + 1], 0) / DEGREE);
      }
    }
    return mean(turns);
  };
  // A perfect mirror gives 30°, and a model that does not look gives none.
  expect((await turnBeside(-15)) - (await turnBeside(15))).toBeGreaterThan(5);
});

test.for([2.001, 2.079, 3.333])(
  'changing the audio after %d s changes no motion until 0.2 s before',
  async (time) => {
    const [a, b] = [left, right].map((samples) => samples.slice(0, 6 * 24_000));
    const swapped = (own, other) => own.map((x, i) => (i < time * 24_000 ? x : other[i]));
    const before = await animate(model, { a, b });
    const after = await animate(model, { a: swapped(a, b), b: swapped(b, a) });
    const safe = Math.floor((time - 0.2) * 30) + 1;
    for (const who of ['a', 'b']) {
      expect(sliceMotion(after[who], 0, safe)).toEqual(sliceMotion(before[who], 0, safe));
      expect(after[who].rotations).not.toEqual(before[who].rotations);
    }
  },
);

test('Chromium streams the same motion as Node, on both back ends', async (context) => {
  needs(context, 'browser');
  const steps = 3;
  const cut = (samples) => samples.slice(24_000, 24_000 + steps * 1920);
  const { b } = await animate(model, { a: cut(left), b: cut(right) }, { seed: 1, fps: 25 });
  const files = { weights: readFileSync(DYAPLEX_URL), sample: readFileSync(SAMPLE_URL) };
  await withPage(
    fileURLToPath(new URL('starter.page.ts', import.meta.url)),
    files,
    async (page) => {
      for (const kind of ['wasm', 'webgpu']) {
        const { rotations, readbacks } = await page.evaluate(`entry.run('${kind}', ${steps})`);
        expectClose(rotations, b.rotations, 1e-3, kind);
        expect(readbacks).toBe(steps);
      }
    },
  );
});
