import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { encodeWav } from '@dyad/audio';
import { createDevice, decodeCheckpoint } from '@dyad/core-tensor';
import { openPrepared, readConversation } from '@dyad/dataset/node';
import { animate, DyaPlex, PRESETS } from '@dyad/dyaplex';
import { createMotion, JOINT, readNpz, writeNpz } from '@dyad/smplx';
import {
  filesOf,
  listeningTower,
  Mimi,
  mimiTower,
  PersonaPlex,
  runTower,
  voiceSample,
} from '@dyad/speech';
import { expectClose, noise } from '@dyad/testing';
import { serveHub } from '@dyad/testing/hub';
import { tinyMimiFiles } from '@dyad/testing/mimi';
import { tinyPersonaPlexFiles } from '@dyad/testing/personaplex';
import { seamlessPair, writeFiles, writeSeamless } from '@dyad/testing/seamless';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { runCommand } from '../src/recipe/execute.js';
import { BIN, sampleVoices } from './run.js';

const FILES = {
  mimi: tinyMimiFiles({ layers: 3 }),
  personaplex: tinyPersonaPlexFiles({ layers: 3 }),
};
const ELBOWS = { name: 'elbows', joints: [JOINT.left_elbow, JOINT.right_elbow], stages: 1 };
const SMALL = {
  codec: {
    ...PRESETS.starter.codec,
    parts: [ELBOWS],
    width: 8,
    dilations: [1],
    codeDim: 4,
    codebookSize: 8,
  },
  tower: {
    ...PRESETS.starter.tower,
    blocks: 2,
    width: 8,
    heads: 1,
    crossHeads: 1,
    headDim: 8,
    hidden: 8,
    motionWindow: 8,
  },
};
const RUN = '--steps 2 --batch 2 --held-out-batches 1';
const WORDS = [
  { word: 'hello', start: 0.2, end: 0.5 },
  { word: 'there', start: 0.9, end: 1.2 },
];

const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
const path = (...names) => join(folder, ...names);
const hub = await serveHub({
  'kyutai/mimi': FILES.mimi,
  'nvidia/personaplex-7b-v1': FILES.personaplex,
});
const device = await createDevice({ kind: 'wasm' });
const towers = {
  mimi: mimiTower(await Mimi.load(device, filesOf(FILES.mimi))),
  personaplex: listeningTower(await PersonaPlex.load(device, filesOf(FILES.personaplex))),
};

/** The command, in this process. A word that starts with `./` is in the scratch folder. */
async function dyad(line) {
  const args = `${line} --device wasm`.replaceAll('./', `${folder}/`).split(' ');
  const printed = [];
  await runCommand({ args }, (text) => printed.push(text));
  return printed.join('\n');
}
const configOf = (name) => decodeCheckpoint(readFileSync(path(name))).config;
const rotationsIn = (name) => readNpz(readFileSync(path(name, 'b.npz'))).rotations;
const flat = (frames, pick) => frames.flatMap(pick).flatMap((values) => [...values]);
/** Each within bfloat16's rounding of its own size. */
const expectRounded = (found, expected) => {
  expect(found.length).toBe(expected.length);
  const errors = Array.from(
    found,
    (x, i) => Math.abs(x - expected[i]) / (Math.abs(expected[i]) + 0.01),
  );
  expect(Math.max(...errors)).toBeLessThan(2 ** -8 + 1e-3);
};

beforeAll(async () => {
  vi.stubEnv('HF_ENDPOINT', hub.url).stubEnv('HF_HOME', path('home'));
  for (const name of ['HF_HUB_CACHE', 'HF_HUB_OFFLINE', 'HF_TOKEN', 'HF_TOKEN_PATH'])
    vi.stubEnv(name, '');
  // The sample's first speaker is B here, so that there is a voice to prompt with.
  for (const [index, name] of ['corpus/1', 'corpus/2'].entries()) {
    const [b, a] = await sampleVoices(index, index + 4);
    const motion = createMotion(120, 30);
    motion.pelvis.set(noise(index, 360).map((x, i) => 0.01 * x + motion.pelvis[i]));
    const [npz, csv] = [writeNpz(motion), 'time,arousal\n0,-0.5\n4,0.5\n'];
    const tsv = WORDS.map(({ word, start, end }) => `${start}\t${end}\t${word}\r\n`).join('');
    writeFiles(path(name), {
      'a.npz': npz,
      'b.npz': npz,
      'a.wav': encodeWav([a]),
      'b.wav': encodeWav([b]),
      'a.csv': csv,
      'b.csv': csv,
      'B.tsv': tsv,
    });
  }
  writeFileSync(path('small.json'), JSON.stringify(SMALL));
  await dyad(`train codec ./corpus -o ./codec --config ./small.json ${RUN}`);
});
afterEach(() => vi.restoreAllMocks());
afterAll(() => {
  hub.close();
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

test.each(['mimi', 'personaplex'])(
  '%s is named once, and prepares, trains and animates',
  async (name) => {
    const tower = towers[name];
    const prepare = `data prepare ./corpus -o ./${name} --config ./small.json --speech-tower ${name} --json`;
    await dyad(prepare);
    const [shard] = (await openPrepared(path(name))).training;
    const { a, b } = await readConversation(path('corpus', shard.name));
    const voices = { a: a.audio, b: b.audio };
    const speaker = { words: WORDS, voice: await voiceSample(voices) };
    expect(speaker.voice.length).toBeGreaterThan(48_000);
    // Two blocks hear two of the three layers.
    expect(shard.shapes().speech).toEqual([50, 2, tower.width]);
    const stepped = await runTower(tower, a.audio, b.audio, speaker);
    expectRounded(
      shard.floats('speech'),
      flat(stepped, ({ states }) => states.slice(0, 2)),
    );

    const loads = [vi.spyOn(Mimi, 'load'), vi.spyOn(PersonaPlex, 'load')];
    expect(JSON.parse(await dyad(`${prepare} --codec ./codec`))).toMatchObject({
      read: 0,
      tokenised: 2,
    });
    await dyad(`train dyaplex ./${name} --codec ./codec -o ./${name}.model ${RUN}`);
    for (const load of loads) expect(load).not.toHaveBeenCalled();
    await expect(
      dyad(`train dyaplex ./${name} --codec ./codec -o ./x --speech-tower prosody`),
    ).rejects.toThrow(/settled when the corpus was prepared/);
    writeFileSync(
      path('deep.json'),
      JSON.stringify({ ...SMALL, tower: { ...SMALL.tower, blocks: 5, speechTower: name } }),
    );
    await expect(
      dyad(`train dyaplex ./${name} --codec ./codec -o ./x --config ./deep.json`),
    ).rejects.toThrow(`holds 2 of ${name}'s layers, and this configuration needs 3`);

    const at = `./corpus/${shard.name}`;
    const words = name === 'mimi' ? '' : ` --words ${at}/B.tsv`;
    await dyad(`animate ${at}/a.wav ${at}/b.wav --model ./${name}.model -o ./${name}.one${words}`);
    const model = DyaPlex.load(device, readFileSync(path(`${name}.model`)));
    const expected = await animate(model, voices, { speech: tower, ...speaker });
    expectClose(rotationsIn(`${name}.one`), readNpz(writeNpz(expected.b)).rotations, 1e-5);

    await dyad(
      `train dyaplex ./corpus --codec ./codec -o ./${name}.direct --config ./small.json --speech-tower ${name} ${RUN}`,
    );
    expect(configOf(`${name}.direct`)).toEqual(configOf(`${name}.model`));
  },
);

test('other weights or another precision make shards stale, and a checkpoint asks for its own', async () => {
  writeFiles(path('mine'), FILES.mimi);
  writeFiles(path('other'), tinyMimiFiles({ layers: 3, seed: 2 }));
  const prepare = 'data prepare ./corpus -o ./own --config ./small.json --speech-tower mimi --json';
  const { fingerprint } = JSON.parse(await dyad(`${prepare} --speech-weights ./mine`));
  // The hub has the same files.
  expect(JSON.parse(await dyad(prepare))).toMatchObject({ read: 0, fingerprint });
  for (const change of ['--speech-weights ./other', '--speech-precision f16'])
    await expect(dyad(`${prepare} ${change}`)).rejects.toThrow(
      /another "speechWeights"; pass --force/,
    );
  const forced = JSON.parse(await dyad(`${prepare} --speech-weights ./other --force`));
  expect([forced.read, forced.fingerprint === fingerprint]).toEqual([2, false]);

  await dyad(`train dyaplex ./own --codec ./codec -o ./own.model ${RUN}`);
  expect(JSON.stringify(configOf('own.model'))).not.toContain(folder);
  const play = 'animate ./corpus --model ./own.model -o ./own.out --seconds 1 --force';
  await expect(dyad(play)).rejects.toThrow(
    /came from a folder; pass --speech-weights with that folder/,
  );
  await expect(dyad(`${play} --speech-weights ./mine`)).rejects.toThrow(
    /does not have the .*safetensors that the model was trained with/,
  );
  await dyad(`${play} --speech-weights ./mine --other-speech-weights`);
  await dyad(`${play} --speech-weights mimi:./other --speech-weights ./mine`);
  expect(readdirSync(path('own.out'))).toEqual(['1', '2']);

  await expect(dyad('data prepare ./corpus -o ./x --speech-weights ./mine')).rejects.toThrow(
    /add --speech-tower/,
  );
  await expect(dyad('animate ./corpus/1/a.wav -o ./x --words ./corpus/1/B.tsv')).rejects.toThrow(
    /--words is for/,
  );
  writeFiles(path('moshi'), tinyPersonaPlexFiles({ depthSteps: 8 }));
  await expect(
    dyad('data prepare ./corpus -o ./x --speech-tower personaplex --speech-weights ./moshi'),
  ).rejects.toThrow(/holds moshi, not personaplex/);
});

test('a prepared folder downloads no weights until it has a conversation to read with them', async () => {
  const prepare = 'data prepare ./corpus --config ./small.json --json -o';
  await dyad(`${prepare} ./plain`);
  await dyad(`${prepare} ./kept --speech-tower mimi`);
  // Another machine, by which time the hub has other weights.
  vi.stubEnv('HF_HOME', path('elsewhere'));
  hub.repositories['kyutai/mimi'] = tinyMimiFiles({ layers: 3, seed: 2 });
  onTestFinished(() => {
    vi.stubEnv('HF_HOME', path('home'));
    hub.repositories['kyutai/mimi'] = FILES.mimi;
  });
  hub.requests.length = 0;
  await expect(dyad(`${prepare} ./plain --speech-tower personaplex`)).rejects.toThrow(
    /plain was prepared with prosody, not personaplex; .*--speech-tower/,
  );
  const again = `${prepare} ./kept --speech-tower mimi`;
  expect(JSON.parse(await dyad(`${again} --codec ./codec`))).toMatchObject({ tokenised: 2 });
  expect(hub.requests).toEqual([]);

  rmSync((await openPrepared(path('kept'))).training[0].path);
  await expect(dyad(again)).rejects.toThrow(/kyutai\/mimi has changed since .*kept was prepared/);
  expect(JSON.parse(await dyad(`${again} --force`))).toMatchObject({ read: 2 });
});

test.each([
  ['mimi', 'speechTokens,ownSpeech,arousal'],
  ['personaplex', 'speech,arousal'],
])('a flow model and an adapter hear through %s, each person as B', async (name, conditions) => {
  const choice = name === 'mimi' ? '' : ` --speech-tower ${name}`;
  await dyad(
    `data prepare ./corpus -o ./${name}.flow --model flow --conditions ${conditions}${choice}`,
  );
  const prepared = await openPrepared(path(`${name}.flow`));
  const [shard] = prepared.training;
  const people = await readConversation(path('corpus', shard.name));
  for (const [who, [partner, own]] of [
    [people.b, people.a],
    [people.a, people.b],
  ].entries()) {
    const voice = await voiceSample({ a: partner.audio, b: own.audio });
    const frames = await runTower(towers[name], partner.audio, own.audio, {
      voice,
      words: who ? WORDS : undefined,
    });
    // At 15 fps, frame 15 + 6k is the middle of step 12 + 5k.
    for (const k of [0, 3, 6]) {
      const { tokens, states } = frames[12 + 5 * k];
      if (name === 'mimi')
        expect([...shard.floats(`${who}.speechTokens`, 15 + 6 * k, 1)]).toEqual([
          tokens[0],
          tokens[8],
        ]);
      else expectRounded(shard.floats(`${who}.speech`, 15 + 6 * k, 1), [...states[2]]);
    }
  }

  const { conditions: specs } = prepared.config;
  if (specs.speechTokens) specs.speechTokens.dim = 4;
  const sizes = { layers: 1, width: 8, heads: 1, hidden: 8, timeWidth: 4, frames: 24, overlap: 4 };
  writeFileSync(path(`${name}.flow/config.json`), JSON.stringify({ ...prepared.config, ...sizes }));
  await dyad(`train flow ./${name}.flow -o ./${name}.flow.model ${RUN}`);
  await dyad(`train flow ./corpus --from ./${name}.flow.model -o ./${name}.tuned ${RUN}`);
  // The adapter has the other tower, so that one command opens both.
  const other = name === 'mimi' ? 'personaplex' : 'mimi';
  await dyad(
    `train adapter ./corpus -o ./${other}.adapter --predicts arousal --speech-tower ${other} ${RUN}`,
  );
  expect(configOf(`${other}.adapter`)).toMatchObject({
    speechTower: other,
    speechWidth: towers[other].width,
  });
  const play = `animate ./corpus/1/a.wav ./corpus/1/b.wav --model ./${name}.tuned --steps 1`;
  await dyad(`${play} -o ./${name}.flowed --adapter ./${other}.adapter`);
  const rotations = rotationsIn(`${name}.flowed`);
  expect([rotations.length, rotations.every(Number.isFinite)]).toEqual([120 * 220, true]);
  expect(configOf(`${name}.tuned`).speechTower).toBe(name);
});

test("a tower's failure stops the run, where a pair's own fault only drops the pair", async () => {
  const short = { seconds: 1, sampleRate: 24_000 };
  writeSeamless(
    path('seamless'),
    ['train', 'dev'].flatMap((split, i) => seamlessPair(i + 1, { split, ...short })),
  );
  vi.spyOn(Mimi.prototype, 'encoder').mockImplementation(() => {
    throw new Error('The device was lost.');
  });
  for (const model of ['dyaplex', 'flow']) {
    const out = `failed-${model}`;
    await expect(
      dyad(`data prepare ./seamless -o ./${out} --model ${model} --speech-tower mimi`),
    ).rejects.toThrow(/device was lost/);
    expect(
      readdirSync(path(out), { recursive: true }).filter((name) => name.includes('.')),
    ).toEqual(['records/settings.json']);
  }
});

test("the paper's recipe hears Seamless's words through PersonaPlex, once its licence is accepted", async () => {
  const takes = ['train', 'dev', 'test', 'test'].flatMap((split, i) =>
    seamlessPair(i + 1, { split, seconds: 3, sampleRate: 24_000, face: false }),
  );
  writeSeamless(path('lab/seamless'), takes);
  const run = { steps: 2, batch: 2, frames: 8, heldOutBatches: 1 };
  const sizes = Object.fromEntries(
    Object.entries(SMALL.tower).filter(([name]) => name !== 'speechTower'),
  );
  const recipe = {
    ...{ preset: 'paper', corpus: 'seamless', out: 'run', trainer: 'node', device: 'wasm' },
    model: { codec: SMALL.codec, tower: sizes },
    speech: { precision: 'q4' },
    codec: run,
    tower: { ...run, bfloat16: false },
    eval: { resamples: 10, threads: 1 },
  };
  writeFileSync(path('lab/recipe.json'), JSON.stringify(recipe));
  const start = (HF_TOKEN) =>
    promisify(execFile)(process.execPath, [BIN, 'train', 'recipe', path('lab/recipe.json')], {
      env: { ...process.env, HF_HOME: path('lab/home'), HF_TOKEN },
    });
  hub.token = 'hf_right';
  const { stderr } = await start('').catch((error) => error);
  expect(stderr).toMatch(
    /\nerror: nvidia\/personaplex-7b-v1 is gated: accept its licence .* HF_TOKEN.*\n$/,
  );
  const done = await start(hub.token);
  expect(done.stdout).toMatch(/^full /m);
  expect(done.stderr).not.toMatch(/hf_right|no transcript/);
  expect(configOf('lab/run/full.safetensors').tower).toMatchObject({
    speechTower: 'personaplex',
    speechWidth: 32,
    speechNorm: true,
    speechWeights: { hub: 'nvidia/personaplex-7b-v1', precision: 'q4' },
  });
});
