// The language model on tokens, against the code of Kyutai, Hugging Face and NVIDIA.
import { scope, slice, type Precision } from '@dyad/core-tensor';
import { createDevice } from '@dyad/core-tensor/node';
import { PersonaPlex, readVoice } from '@dyad/speech';
import { expectClose, seeded } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { tinyPersonaPlexFiles } from '@dyad/testing/personaplex';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Conversation, SpokenConversation } from '../src/personaplex/conversation.js';
import { emptyPrompt, hybridPrompt, tagged } from '../src/personaplex/prompt.js';
import { expectedOf, fixture, folderOf, savedBy } from './personaplex-files.js';

const GREEDY = { seed: 0, text: { temperature: 0 }, audio: { temperature: 0 } };
const SAMPLED = {
  seed: 5,
  text: { temperature: 0.7, topK: 25 },
  audio: { temperature: 0.8, topK: 250 },
};
const TINY = tinyPersonaPlexFiles({ window: 3000 });

const load = (device, files, precision: Precision = 'f32') =>
  PersonaPlex.load(device, folderOf(files), { precision });

async function loadOnWasm(files, precision?: Precision) {
  const device = await createDevice({ kind: 'wasm' });
  onTestFinished(() => device.dispose());
  return load(device, files, precision);
}

/** A's codes in each of the frames [count, 17]. */
const heardIn = ({ data, shape }) =>
  Array.from({ length: shape[0] }, (_, t) => [...data.subarray(17 * t + 9, 17 * t + 17)]);

function randomCodes(frames: number, size = 2048) {
  const random = seeded(3);
  return Array.from({ length: frames }, () =>
    Array.from({ length: 8 }, () => Math.floor(size * random())),
  );
}

/** Replays one recording for each frame of A's codes, as a tower does. */
async function speak(
  model,
  heard: number[][],
  { prompt = emptyPrompt(model.config), sampler = GREEDY, start = 0 } = {},
) {
  const { device } = model;
  const conversation = new SpokenConversation(model, sampler);
  const { upcoming } = conversation.temporal;
  upcoming.write(Array.from({ length: upcoming.size }, (_, i) => start + i));
  await conversation.begin(prompt);
  const codes = device.zeros([1, 8], 'int32');
  const step = device.record(() => conversation.speak(codes));
  const steps = [];
  for (const row of heard) {
    codes.write(row);
    const { frame, logits, states } = step.replay();
    const [tokens, text, ...rest] = (await device.read([frame, ...logits, ...states])).map((x) => [
      ...x,
    ]);
    steps.push({
      frames: tokens,
      text,
      audio: rest.slice(0, 8).flat(),
      states: rest.slice(8).flat(),
    });
  }
  for (const held of [step, codes, conversation]) held.dispose();
  return steps;
}

const all = (steps, key) => steps.flatMap((step) => step[key]);

describe.for(['moshi', 'transformers'] as const)('a checkpoint that %s saved', (library) => {
  const expected = expectedOf(library);

  testOnDevices(
    'gives its states, logits and greedy tokens for over three windows, drawn or forced',
    async (device) => {
      const model = await load(device, savedBy(library));
      expect(model.config).toMatchObject({
        window: 6,
        ropeBase: 100,
        depthSteps: library === 'moshi' ? 16 : 8,
      });
      const steps = await speak(model, heardIn(expected.frames));
      expect(steps).toHaveLength(20);
      expect(all(steps, 'frames')).toEqual([...expected.frames.data]);
      for (const key of ['states', 'text', 'audio'])
        expectClose(all(steps, key), expected[key].data, 1e-4, key);

      // The same frames, forced, in passes of any length.
      for (const lengths of [[20], [1, 7, 2, 10]]) {
        const conversation = new Conversation(model);
        await conversation.begin(emptyPrompt(model.config));
        const frames = device.tensor(expected.frames.data, [20, 17]);
        const found = [];
        let at = 0;
        for (const length of lengths) {
          const layers = await scope(() =>
            device.read(conversation.listen(slice(frames, 0, at, (at += length)))),
          );
          for (let t = 0; t < length; t++)
            for (const layer of layers) found.push(...layer.subarray(32 * t, 32 * t + 32));
        }
        expectClose(found, expected.states.data, 1e-4);
      }
    },
  );

  test.for([
    ['bf16', 0.01],
    ['q8', 0.2],
  ] as const)('stays near those states at %s', async ([precision, tolerance]) => {
    const model = await loadOnWasm(savedBy(library), precision);
    const conversation = new Conversation(model);
    await conversation.begin(emptyPrompt(model.config));
    const last = await conversation
      .listen(model.device.tensor(expected.frames.data, [20, 17]))[1]
      .read();
    expectClose(
      last,
      expected.states.data.filter((_, i) => i % 64 >= 32),
      tolerance,
    );
  });
});

test.for(['a clip', 'the voice file that it saved'])(
  "PersonaPlex's own generator is matched after a prompt from %s",
  async (source) => {
    const { clip, frames, states } = expectedOf('prompted');
    const voice = source === 'a clip' ? (clip.data as Int32Array) : readVoice(fixture('voice.pt'));
    const model = await loadOnWasm(TINY);
    const role = model.tokenizer.encode(tagged(' You enjoy having a good conversation.\n'));
    const steps = await speak(model, heardIn(frames), {
      prompt: hybridPrompt(model.config, role, voice),
    });
    expect(all(steps, 'frames')).toEqual([...frames.data]);
    expectClose(all(steps, 'states'), states.data, 1e-4);
  },
);

test('the last 8 of 16 depth steps change nothing', async () => {
  const [moshi, personaplex] = [tinyPersonaPlexFiles({ depthSteps: 8 }), TINY];
  const heard = randomCodes(4);
  expect(await speak(await loadOnWasm(moshi), heard)).toEqual(
    await speak(await loadOnWasm(personaplex), heard),
  );
});

/** Changes one of A's codes in frame 10. The delay keeps an acoustic one from the model until frame 11. */
async function expectHearing(model, codebooks: number[]) {
  const heard = randomCodes(12, 32);
  const usual = await speak(model, heard, { sampler: SAMPLED });
  for (const codebook of codebooks) {
    const other = heard.with(10, heard[10].with(codebook, heard[10][codebook] ^ 1));
    const steps = await speak(model, other, { sampler: SAMPLED });
    const first = codebook ? 11 : 10;
    for (const key of ['text', 'audio']) {
      const gaps = steps.map((step, t) =>
        Math.max(...step[key].map((x, i) => Math.abs(x - usual[t][key][i]))),
      );
      expect(gaps.slice(0, first)).toEqual(Array(first).fill(0));
      expect(Math.min(...gaps.slice(first))).toBeGreaterThan(1e-3);
    }
  }
}

test.for(['f32', 'q8', 'q4'] as const)(
  "each of A's codes moves the logits, and none early, at %s",
  async (precision) => {
    await expectHearing(await loadOnWasm(savedBy('moshi'), precision), [0, 1, 2, 3, 4, 5, 6, 7]);
  },
);

testOnDevices('so does the first at q4, under the other naming', async (device) => {
  await expectHearing(await load(device, savedBy('transformers'), 'q4'), [0]);
});

test('positions from 1,000,000 give what positions from 0 do', async () => {
  const { frames, states } = expectedOf('moshi');
  const steps = await speak(await loadOnWasm(savedBy('moshi')), heardIn(frames), { start: 1e6 });
  expectClose(all(steps, 'states'), states.data, 1e-4);
});

test('each token is drawn afresh, from the top k at its temperature', async () => {
  const model = await loadOnWasm(savedBy('moshi'));
  const sampler = {
    seed: 1,
    text: { temperature: 0.7, topK: 3 },
    audio: { temperature: 2, topK: 8 },
  };
  const steps = await speak(model, randomCodes(300, 32), { sampler });
  const rank = (logits, token) => logits.filter((logit) => logit > logits[token]).length;
  const chanceOfBest = (logits, { temperature, topK }) => {
    const top = logits.toSorted((a, b) => b - a).slice(0, topK);
    return 1 / top.reduce((sum, logit) => sum + Math.exp((logit - top[0]) / temperature), 0);
  };
  const draws = {
    text: steps.slice(1).map(({ frames }, t) => [steps[t].text, frames[0]]),
    audio: steps.flatMap(({ frames, audio }) =>
      [1, 2, 3, 4, 5, 6, 7].map((k) => [audio.slice(32 * k, 32 * k + 32), frames[k + 1]]),
    ),
  };
  for (const [kind, pairs] of Object.entries(draws)) {
    const ranks = pairs.map(([logits, token]) => rank(logits, token));
    expect(Math.max(...ranks)).toBe(sampler[kind].topK - 1);
    const mean = pairs.reduce((sum, [logits]) => sum + chanceOfBest(logits, sampler[kind]), 0);
    expect(Math.abs(ranks.filter((each) => each === 0).length - mean)).toBeLessThan(
      3 * Math.sqrt(mean),
    );
  }
});
