import { dyaplexSchema, PRESETS, teacherForce, TokenLayout, WITHHELD } from '@dyad/dyaplex';
import { parseConfig } from '@dyad/rvq-vae';
import { expectClose } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { expectTwinTraining, TWIN_TOLERANCE } from '@dyad/testing/twin';
import { expect, test } from 'vitest';
import { fixture, SLOTS, tinyModel } from './tiny.js';

function passagesOf({ codes, speech, talking }) {
  const half = ({ data }, i) => data.subarray((i * data.length) / 2, ((i + 1) * data.length) / 2);
  return [0, 1].map((i) => ({
    frames: 5,
    codes: half(codes, i),
    speech: half(speech, i),
    talking: half(talking, i),
  }));
}

for (const name of [
  'paper-like',
  'starter-like',
  'without-self-attention',
  'without-partner',
  'without-cross-attention',
  'without-cross-rope',
  'depth',
  'depth-starter-like',
  'depth-fixed-legs',
  'depth-without-self-attention',
  'depth-without-partner',
]) {
  testOnDevices(`${name}: logits and losses are the twin's`, async (device) => {
    const { tensors } = fixture(name);
    const model = tinyModel(device, name);
    const { logits, entropy, voice } = teacherForce(model, passagesOf(tensors));
    const { slots, tags } = model.tower.layout;
    const all = await logits.read();
    const inBand = Array.from({ length: 2 * 5 * 2 }, (_, turn) =>
      slots.flatMap(({ band, fixed }, slot) =>
        fixed && model.tower.depth
          ? []
          : [...all.subarray((turn * (SLOTS + 1) + slot) * tags[0]).subarray(...band)],
      ),
    );
    expectClose(inBand.flat(), tensors.logits.data, TWIN_TOLERANCE);
    expectClose(
      [await entropy.item(), await voice.item()],
      tensors.parts_of_loss.data,
      TWIN_TOLERANCE,
    );
  });
}

for (const name of ['paper-like', 'depth']) {
  testOnDevices(`${name}: gradients and twenty optimiser steps are the twin's`, async (device) => {
    const { tensors } = fixture(name);
    const model = tinyModel(device, name);
    await expectTwinTraining(
      model.tower,
      tensors,
      0.1,
      () => teacherForce(model, passagesOf(tensors)).loss,
    );
  });
}

test("the paper's preset has 46 tokens a frame, 18 supervised codes and 4,098 tokens", () => {
  const { stepLength, slots, tags } = new TokenLayout(parseConfig(dyaplexSchema, PRESETS.paper));
  expect([stepLength, slots.filter(({ fixed }) => !fixed).length, ...tags]).toEqual([
    46, 18, 4096, 4097,
  ]);
});

test('a frame is [A], codes in their bands, [B], codes; the face is fixed and a withheld code is its tag', () => {
  const layout = new TokenLayout(fixture('paper-like').config);
  const codes = Int32Array.of(1, 2, 3, WITHHELD, WITHHELD, 5, 6, 5, 4, 3, 2, 1);
  expect([...layout.interleave(codes)]).toEqual([21, 1, 2, 3, 21, 21, 14, 22, 6, 5, 4, 10, 9, 14]);
});
