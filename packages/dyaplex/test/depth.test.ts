// Depth decoding is judged against flat decoding by its loss, so it must know exactly as much.
import { createDevice, encodeCheckpoint, scope } from '@dyad/core-tensor';
import { DyaPlex, dyaplexSchema, teacherForce, trainDyaPlex, WITHHELD } from '@dyad/dyaplex';
import { parseConfig } from '@dyad/rvq-vae';
import { expectClose, seeded } from '@dyad/testing';
import { describe, expect, test } from 'vitest';
import { fixture, noise, SLOTS, tinyModel } from './tiny.js';

const device = await createDevice({ kind: 'wasm' });
const CODES = 7;
const SPEECH = 10;

function passageOf(frames, seed) {
  const random = seeded(seed);
  const codes = Int32Array.from({ length: frames * 2 * SLOTS }, () => CODES * random());
  const talking = new Int32Array(2 * frames);
  return { frames, codes, speech: noise(frames * SPEECH, seed), talking };
}

/** The logits that predict each drawn code, by that code's index in the passage. */
async function predictions(model, passage) {
  const { slots, tags } = model.tower.layout;
  const logits = await scope(() => teacherForce(model, [passage]).logits.read());
  return [...passage.codes.keys()].flatMap((index) => {
    const { band, fixed } = slots[index % SLOTS];
    const row = index + Math.floor(index / SLOTS);
    return fixed ? [] : [{ index, logits: logits.subarray(row * tags[0]).subarray(...band) }];
  });
}

describe.for(['paper-like', 'depth', 'depth-starter-like', 'depth-fixed-legs'])('%s', (name) => {
  const model = tinyModel(device, name);
  const passage = passageOf(3, 1);
  const indices = (predicted) => predicted.map(({ index }) => index);
  const movedBy = async (change) => {
    const before = await predictions(model, passage);
    const after = await predictions(model, { ...passage, ...change });
    return indices(after.filter(({ logits }, i) => `${logits}` !== `${before[i].logits}`));
  };

  test("a code informs every later one, so B's sees A's of the same frame, and no other", async () => {
    const drawn = indices(await predictions(model, passage));
    for (const index of drawn) {
      const codes = passage.codes.with(index, (passage.codes[index] + 1) % CODES);
      expect(await movedBy({ codes }), `code ${index}`).toEqual(drawn.filter((i) => i > index));
    }
  });

  test("speech informs both people's codes from its own frame on", async () => {
    const drawn = indices(await predictions(model, passage));
    for (let frame = 0; frame < passage.frames; frame++) {
      const speech = passage.speech.with(frame * SPEECH, 5);
      expect(await movedBy({ speech })).toEqual(drawn.filter((i) => i >= frame * 2 * SLOTS));
    }
  });

  test("B's loss is the mean over B's codes that are neither fixed nor withheld", async () => {
    const codes = passage.codes.map((code, i) => (i % 5 ? code : WITHHELD));
    const nats = (await predictions(model, { ...passage, codes }))
      .filter(({ index }) => Math.floor(index / SLOTS) % 2 && codes[index] !== WITHHELD)
      .map(({ index, logits }) => {
        const total = logits.reduce((sum, logit) => sum + Math.exp(logit), 0);
        return Math.log(total) - logits[codes[index]];
      });
    const { entropy } = teacherForce(model, [{ ...passage, codes }], ['b']);
    expectClose([await entropy.item()], [nats.reduce((sum, x) => sum + x) / nats.length], 1e-5);
  });
});

test("it learns a B who copies A's frame, and nothing of an A who moves at random", async () => {
  const copying = (seed) => {
    const passage = passageOf(200, seed);
    const codes = passage.codes.map((_, i) => passage.codes[i - (i % (2 * SLOTS))]);
    return { ...passage, codes };
  };
  const { codec, config } = tinyModel(device, 'depth');
  const [heldOut, ...training] = Array.from({ length: 9 }, (_, seed) => copying(seed));
  const model = await trainDyaPlex(
    codec,
    { ...config.tower, blocks: 1, width: 16, depthBlocks: 1 },
    { training, heldOut: [heldOut] },
    {
      steps: 80,
      reportEvery: 80,
      batch: 8,
      frames: 4,
      learningRate: 0.02,
      seed: 0,
      data: 'copies',
    },
  );
  const entropyOf = (who) => teacherForce(model, [heldOut], [who]).entropy.item();
  // Of A's five drawn codes, only the first is news.
  const news = Math.log(CODES) / 5;
  expect(await entropyOf('a')).toBeGreaterThan(0.97 * news);
  expect(await entropyOf('b')).toBeLessThan(news / 2);
});

test('a checkpoint that names no decoding is flat, and one that names depth is not', async () => {
  for (const [name, decoding] of [['paper-like'], ['depth', 'depth']]) {
    const saved = tinyModel(device, name);
    const { config } = saved;
    expect(config.tower.decoding).toBe(decoding);
    const tensors = await saved.saveState();
    const file = encodeCheckpoint({ kind: 'dyaplex', config, data: 'untrained', tensors });
    const loaded = DyaPlex.load(device, file);
    // A run resumes only with the configuration that it saved, so reading one must add nothing.
    expect(loaded.config).toEqual(config);
    expect(Boolean(loaded.tower.depth)).toBe(decoding === 'depth');
    const passage = passageOf(2, 1);
    expect(await predictions(loaded, passage)).toEqual(await predictions(saved, passage));
  }
});

test('a configuration with nothing to draw, or an unknown decoding, is refused', () => {
  const { codec, tower } = fixture('depth').config;
  const parse = (change) => () =>
    parseConfig(dyaplexSchema, { codec, tower: { ...tower, ...change } });
  expect(parse({ fixedParts: ['upper', 'lower', 'face'] })).toThrow('a part that is not fixed');
  expect(parse({ decoding: 'deep' })).toThrow(/tower\.decoding.*flat.*depth/);
});
