// What the shipped flow weights must do. recipes/starter/evaluate-flow.ts measures the same at more length.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { createDevice } from '@dyad/core-tensor';
import { animateFlow, FLOW_PRESETS, FlowModel, GESTURE_NAMES, namedGesture } from '@dyad/flow-dit';
import { JOINT, worldPose } from '@dyad/smplx';
import { FLOW_URL, SAMPLE_URL } from '@dyad/starter';
import { expectClose, needs, withPage } from '@dyad/testing';
import { expect, test } from 'vitest';
import { accelerationByPhase, dynamisms, following } from '../starter/measure-controls.js';
import { mean } from '../starter/measure.js';
import { left, right, testLifelike } from './lifelike.js';

const model = FlowModel.load(await createDevice({ kind: 'wasm' }), readFileSync(FLOW_URL));
const opening = (seconds) => ({
  a: left.subarray(0, seconds * 24_000),
  b: right.subarray(0, seconds * 24_000),
});

test('the weights are the starter preset, and say where they came from', () => {
  expect(model.config).toMatchObject(FLOW_PRESETS.starter);
  expect(model.data).toContain('rehearsal corpus');
});

let wholeSample;
const animateSample = () => (wholeSample ??= animateFlow(model, { a: left, b: right }));

testLifelike((voices) => animateFlow(model, voices), animateSample);

test('head and arms move more at each level of expressivity, from nearly still', async () => {
  const levels = [];
  for (const expressivity of [0, 0.25, 0.5, 0.75, 1]) {
    const { a, b } = await animateFlow(model, opening(15), {
      a: { expressivity },
      b: { expressivity },
    });
    levels.push([a, b].map(dynamisms));
  }
  for (const part of ['head', 'arms']) {
    const amounts = levels.map((people) => mean(people.map((person) => person[part])));
    amounts.slice(1).forEach((amount, i) => expect(amount).toBeGreaterThan(1.1 * amounts[i]));
    expect(amounts[0]).toBeLessThan(0.2 * amounts[2]);
  }
});

let undirected;

// The second time lies across a seam.
test.for(GESTURE_NAMES)(
  '%s, which training never saw, is followed and joined smoothly',
  async (name) => {
    const times = [1, 5.6];
    const { b } = await animateFlow(model, opening(9), {
      b: { gestures: times.map((at) => ({ motion: name, at })) },
    });
    const free = await (undirected ??= animateFlow(model, opening(9)));
    for (const at of times) {
      const [asked, unasked] = [b, free.b].map((motion) =>
        following(motion, namedGesture(name), Math.round(30 * at)),
      );
      expect(asked.poseError).toBeLessThan(0.15 * unasked.poseError);
      expect(asked.angle).toBeLessThan(6);
      expect(asked.smoothness).toBeGreaterThan(0.66);
    }
  },
);

test('the hand is on its way up before a wave is due', async () => {
  const direction = { expressivity: 0, gestures: [{ motion: 'wave', at: 2 }] };
  const { b } = await animateFlow(model, opening(4), { b: direction });
  const [early, near, due] = [1, 1.7, 2].map(
    (time) => worldPose(b, Math.round(30 * time)).positions[3 * JOINT.right_wrist + 1],
  );
  expect(near).toBeGreaterThan(early + 0.1);
  expect(due).toBeGreaterThan(near + 0.1);
});

test('acceleration where windows overlap is like that elsewhere', async () => {
  const people = Object.values(await animateSample());
  // Each start moves the speech against the windows.
  for (const start of [24_000, 48_000]) {
    people.push(
      ...Object.values(
        await animateFlow(model, { a: left.subarray(start), b: right.subarray(start) }),
      ),
    );
  }
  const { seam, rest } = accelerationByPhase(people, model.config);
  expect(Math.abs(mean(seam) / mean(rest) - 1)).toBeLessThan(0.15);
  expect(Math.max(...seam)).toBeLessThan(1.25 * Math.max(...rest));
});

test('Chromium makes the same motion as Node, on both back ends', async (context) => {
  needs(context, 'browser');
  const options = { steps: 2, b: { gestures: [{ motion: 'nod', at: 0.2 }] } };
  const { b } = await animateFlow(model, opening(1), options);
  const files = { weights: readFileSync(FLOW_URL), sample: readFileSync(SAMPLE_URL) };
  await withPage(
    fileURLToPath(new URL('flow-starter.page.ts', import.meta.url)),
    files,
    async (page) => {
      for (const kind of ['wasm', 'webgpu']) {
        const rotations = await page.evaluate(
          `entry.run('${kind}', 24000, ${JSON.stringify(options)})`,
        );
        expectClose(rotations, b.rotations, 1e-3, kind);
      }
    },
  );
});
