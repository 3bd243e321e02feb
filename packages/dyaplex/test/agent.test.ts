import { concat } from '@dyad/audio';
import { createDevice, Initializer, scope } from '@dyad/core-tensor';
import {
  animate,
  DyaPlex,
  MotionStream,
  prepareExample,
  restingPose,
  slicePassage,
  teacherForce,
  trainDyaPlex,
} from '@dyad/dyaplex';
import { Codec, featureWidth } from '@dyad/rvq-vae';
import { createMotion } from '@dyad/smplx';
import {
  listeningTower,
  mimiTower,
  prosody,
  runTower,
  speakingTower,
  withVoice,
} from '@dyad/speech';
import { expectClose, seeded } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { tinyMimiFiles } from '@dyad/testing/mimi';
import { tinyPersonaPlexFiles } from '@dyad/testing/personaplex';
import { expect, test, vi } from 'vitest';
import { echoTower, noise, tinyModel } from './tiny.js';
import { loadSpeech, modelFor } from './towers.js';

// A software adapter takes most of a second over each step of the speech model.
vi.setConfig({ testTimeout: 600_000 });

const wasm = await createDevice({ kind: 'wasm' });
const language = await loadSpeech(wasm);

const sound = (seed) => noise(1920, seed).map((x) => 0.3 * x);
const inputs = [0, 1, 2].map((step) => ({ a: sound(step), b: sound(10 + step) }));
const [a, b] = ['a', 'b'].map((who) => concat(inputs.map((input) => input[who])));

async function run(model, options, given = inputs) {
  const stream = new MotionStream(model, { mode: 'agent', seed: 5, ...options });
  const outputs = [];
  for (const input of given) outputs.push(await stream.step(input));
  stream.dispose();
  return outputs;
}

/** A tower of the plainest kind, which gives states that were read to the host before. */
const replaying = ({ name, layers, width }, frames) => ({
  name,
  layers,
  width,
  open: (_, next = 0) => ({ step: () => ({ states: frames[next++].states }) }),
});

for (const [name, towerOf, speechWords] of [
  ['mimi', ({ mimi }) => mimiTower(mimi), 16],
  ['personaplex', (model) => speakingTower(model, { role: '' }), 17 + 1920],
] as const) {
  testOnDevices(`${name}'s states stay on the device, and go with the stream`, async (device) => {
    const frames = await runTower(towerOf(language), a, b, { seed: 5 });
    const speech = towerOf(await loadSpeech(device));
    const [model, reference] = [await modelFor(device, speech), await modelFor(wasm, speech)];
    const expected = await run(reference, { speech: replaying(speech, frames) });
    const misheard = await run(reference, { speech: replaying(speech, frames.toReversed()) });
    expect(misheard).not.toEqual(expected);

    const { counters } = device;
    const closed = counters.liveBytes;
    const stream = new MotionStream(model, { mode: 'agent', seed: 5, speech });
    const outputs = [await stream.step(inputs[0])];
    const before = { ...counters };
    const read = vi.spyOn(device, 'read');
    for (const input of inputs.slice(1)) outputs.push(await stream.step(input));
    const bytes = (await Promise.all(read.mock.results.map(({ value }) => value)))
      .flat()
      .reduce((sum, { byteLength }) => sum + byteLength, 0);

    // For each step: the codes and the sound, and then the motion's tokens and features.
    expect(counters.readbacks - before.readbacks).toBe(2 * 2);
    const motionWords = model.tower.layout.stepLength + 2 * featureWidth(model.config.codec);
    expect(bytes).toBe(2 * 4 * (speechWords + motionWords));
    expect(counters.liveBytes).toBe(before.liveBytes);
    stream.dispose();
    expect(counters.liveBytes).toBe(closed);

    outputs.forEach(({ reply, text, tokens, b }, step) => {
      expect([tokens, text]).toEqual([expected[step].tokens, frames[step].text]);
      expectClose(b.rotations, expected[step].b.rotations, 1e-4);
      if (speech.speaks) expectClose(reply, frames[step].reply, 1e-4);
    });
  });
}

test('a tower on another device gives the same, through the host', async () => {
  const speech = speakingTower(language);
  const [near, far] = [wasm, await createDevice({ kind: 'wasm' })];
  expect(await run(await modelFor(far, speech), { speech })).toEqual(
    await run(await modelFor(near, speech), { speech }),
  );
});

test("a tower that listens is told B's words and voice, in a stream and by animate", async () => {
  const speech = listeningTower(language);
  const model = await modelFor(wasm, speech, { speechWindow: 3 });
  const told = { words: [{ word: 'hello', start: 0, end: 0.2 }], voice: noise(12_000, 3) };
  const frames = await runTower(speech, a, b, told);
  // Attention shows a change in the states that is too small to change a token.
  const stepsOf = async (options, steps = []) => {
    await animate(
      model,
      { a, b },
      { ...options, attention: true, onStep: (step) => steps.push(step) },
    );
    return steps;
  };
  const steps = await stepsOf({ speech, ...told });
  expect(steps).toEqual(await stepsOf({ speech: replaying(speech, frames) }));
  expect(steps).not.toEqual(await stepsOf({ speech, words: told.words }));
  expect(steps).not.toEqual(await stepsOf({ speech, voice: told.voice }));
});

test('with a voice lent to prosody, the body moves as it would to a recording of that voice', async () => {
  const speaker = speakingTower(language);
  const model = await modelFor(wasm, prosody);
  const closed = wasm.counters.liveBytes;
  const outputs = await run(model, { speech: withVoice(prosody, speaker) });
  expect(wasm.counters.liveBytes).toBe(closed);
  const spoken = await runTower(speaker, a, b, { seed: 5 });
  const recorded = inputs.map(({ a }, step) => ({ a, b: spoken[step].reply }));
  const expected = await run(model, {}, recorded);
  expect(outputs).toEqual(
    spoken.map(({ reply, text }, step) => ({ ...expected[step], reply, text })),
  );
  expect(() => withVoice(speaker, prosody)).toThrow('only listens, and then one that speaks');
});

test('mistakes are named, and leave nothing on the device', async () => {
  const [listener, speaker] = [listeningTower(language), speakingTower(language)];
  const model = await modelFor(wasm, speaker);
  const closed = wasm.counters.liveBytes;
  const silent = { speech: speaker, voice: new Float32Array(24_000) };
  expect(() => new MotionStream(model, silent)).toThrow('clip is silent');
  await expect(animate(model, { a, b }, { speech: speaker })).rejects.toThrow("ignore B's");
  await expect(restingPose(model, speaker)).rejects.toThrow('give the one that listens');

  const listening = new MotionStream(model, { speech: listener });
  await expect(listening.step({ a: sound(0) })).rejects.toThrow("give B's voice");
  await listening.step(inputs[0]);
  listening.dispose();
  await expect(listening.step(inputs[0])).rejects.toThrow('The stream was disposed');

  const cutShort = new MotionStream(model, { speech: speaker });
  const step = cutShort.step({ a: sound(0) });
  cutShort.dispose();
  await expect(step).rejects.toThrow('The stream was disposed');
  expect(wasm.counters.liveBytes).toBe(closed);
});

test('a tower is disposed of once', async () => {
  const dispose = vi.fn();
  const speech = { ...echoTower, open: () => ({ ...echoTower.open(), dispose }) };
  const stream = new MotionStream(tinyModel(wasm), { speech });
  stream.dispose();
  stream.dispose();
  expect(dispose).toHaveBeenCalledOnce();
});

/** A random Mimi with a long memory never gives one sound the same codes twice. */
const FORGETFUL = {
  ...tinyPersonaPlexFiles({ layers: 1 }),
  ...tinyMimiFiles({ layers: 1, window: 1 }),
};
const teacher = listeningTower(await loadSpeech(wasm, 'f32', FORGETFUL), { role: '' });

/** A hums or is silent, six frames at a time. Returns which for each frame, and the sound. */
function humming(turns) {
  const hums = turns.flatMap((turn) => Array(6).fill(turn));
  const audio = new Float32Array(hums.length * 1920).map(
    (_, i) => hums[Math.floor(i / 1920)] * 0.5 * Math.sin((2 * Math.PI * i) / 96),
  );
  return { hums, audio };
}

/** One code a person. With no past motion in sight, only the speech can tell what it is. */
const SMALL = (({ codec, tower }) => ({
  codec: { ...codec, parts: [{ name: 'elbow', joints: [18], stages: 1 }] },
  tower: {
    ...tower,
    ...{ blocks: 1, width: 16, motionWindow: 1, speechWindow: 1, fixedParts: [], voiceWeight: 0 },
    ...{ speechTower: 'personaplex', speechWidth: 32 },
  },
}))(tinyModel(wasm).config);

/** A conversation in which B's code says whether A hummed a frame ago. */
async function passageOf(seed, frames) {
  const random = seeded(seed);
  const { hums, audio } = humming(Array.from({ length: frames / 6 }, () => Number(random() < 0.5)));
  const motion = createMotion(2 * frames, 25);
  const recorded = { a: { audio, motion }, b: { audio: noise(audio.length, seed), motion } };
  // Random weights babble at every frame, so B does here too.
  const letter = () => String.fromCharCode(97 + 26 * random());
  const words = hums.map((_, at) => ({ word: letter(), start: at / 12.5, end: (at + 1) / 12.5 }));
  const { speech, talking } = await prepareExample(recorded, SMALL, teacher, { words });
  const codes = Int32Array.from(hums.flatMap((_, frame) => [0, hums[frame - 1] ?? 0]));
  return { frames, speech, talking, codes };
}

/**
 * Mimi's convolutions reach back 7,160 samples, so three frames of codes hold the padding before
 * the sound, and acoustic codes reach the model a frame late.
 */
const SETTLING = 4;

test("a steady sound's codes are steady from the fourth frame, and no sooner", async () => {
  const { audio } = humming([1]);
  const codes = (await runTower(teacher, audio, audio)).map(({ tokens }) => tokens);
  const steady = codes.map((frame) => `${frame}` === `${codes.at(-1)}`);
  expect(steady.indexOf(true)).toBe(SETTLING - 1);
  expect(steady.slice(SETTLING - 1)).not.toContain(false);
});

/** On WASM alone: a software adapter takes minutes, and the twin holds WebGPU's gradients. */
async function train() {
  const passages = [];
  for (let seed = 0; seed < 20; seed++)
    passages.push(slicePassage(await passageOf(seed, 48), SETTLING, 48 - SETTLING));
  const [heldOut, ...training] = passages;
  const codec = new Codec(new Initializer(wasm, 1), SMALL.codec);
  const { codebooks } = codec.parts.elbow.quantizer;
  codebooks.write(noise(codebooks.size, 1));
  const losses = [];
  const model = await trainDyaPlex(
    codec,
    SMALL.tower,
    { training, heldOut: [heldOut] },
    {
      ...{ steps: 25, reportEvery: 25, heldOutBatches: 1, batch: 8, frames: 24 },
      ...{ learningRate: 0.03, seed: 0, data: 'hums' },
      onStep: (_, loss) => losses.push(loss),
    },
  );
  return { model, losses, heldOut, strangers: training[0].speech };
}
let trained;

test("a motion tower learns from a speech model's states", async () => {
  const { model, losses, heldOut, strangers } = await (trained ??= train());
  expect(losses.at(-1)).toBeLessThan(losses[0] / 4);
  const entropyOf = (passage) => scope(() => teacherForce(model, [passage], ['b']).entropy.item());
  const guessing = Math.LN2;
  expect(await entropyOf(heldOut)).toBeLessThan(guessing / 2);
  expect(await entropyOf({ ...heldOut, speech: strangers })).toBeGreaterThan(guessing);
});

testOnDevices('the trained tower runs the whole loop', async (device) => {
  const { model: taught } = await (trained ??= train());
  const model = new DyaPlex(new Initializer(device, 'blank'), taught.config);
  model.loadState(await taught.saveState());
  const { hums, audio } = humming([0, 1]);
  const speech = speakingTower(await loadSpeech(device, 'f32', FORGETFUL), { role: '' });
  const partner = createMotion(2, 25);
  const steps = hums
    .slice(0, 9)
    .map((_, at) => ({ a: audio.slice(1920 * at, 1920 * (at + 1)), partner }));
  const outputs = await run(model, { speech, temperature: 0 }, steps);
  expect(outputs.slice(SETTLING).map(({ tokens }) => tokens[3])).toEqual([0, 0, 0, 1, 1]);
  expect(outputs.map(({ text }) => text).join('')).toMatch(/\w/);
  for (const { reply, b } of outputs) {
    expect(Math.hypot(...reply)).toBeGreaterThan(0.01);
    expect(b.rotations.every(Number.isFinite)).toBe(true);
  }
});
