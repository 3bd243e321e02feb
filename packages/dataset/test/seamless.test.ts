import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openCorpus, RecordingError } from '@dyad/dataset/node';
import { beatAlign } from '@dyad/metrics';
import { JOINT, jointPositions, POSE_SIZE, resampleMotion, worldPose } from '@dyad/smplx';
import { expectClose, needs, seeded } from '@dyad/testing';
import { tar } from '@dyad/testing/containers';
import {
  seamlessFiles,
  seamlessPair,
  seamlessTables,
  writeFiles,
  writeSeamless,
} from '@dyad/testing/seamless';
import { create } from 'tar';
import { describe, expect, test } from 'vitest';
import { seamlessRate } from '../src/node/corpus/frame-rate.js';
import { check, lines, names, scratch, seamless } from './scratch.js';

const SMALL = { seconds: 1, sampleRate: 8000, face: false };
const pair = (n, both = {}, b = {}) => seamlessPair(n, { ...SMALL, ...both }, b);
const nameOf = (n) => `V00_S${`${n}`.padStart(4, '0')}_I${`${n}`.padStart(8, '0')}`;
const firstPair = async (takes) => (await openCorpus(seamless(takes))).pairs[0];
const NONE = { mp4: () => undefined };

describe('finding pairs', () => {
  test('a split is known through a link, without its label, and beside a loose copy', async () => {
    const takes = pair(1, { split: 'test' });
    const root = seamless(takes);
    for (const name of Object.keys(seamlessTables(takes)))
      rmSync(join(root, name), { force: true });
    const splitOf = async (path) => (await openCorpus(path)).pairs.map(({ split }) => split);
    const elsewhere = scratch();
    symlinkSync(join(root, 'improvised/test'), join(elsewhere, 'link'));
    expect(await splitOf(join(elsewhere, 'link'))).toEqual(['test']);

    const unlabelled = scratch();
    cpSync(join(root, 'improvised'), unlabelled, { recursive: true });
    expect(await splitOf(unlabelled)).toEqual(['test']);

    const loose = Object.assign({}, ...takes.map((take) => seamlessFiles(take)));
    writeFiles(root, loose);
    expect(await splitOf(root)).toEqual(['test']);
    // A folder of the user's that happens to have a split's name says nothing.
    writeFiles(join(elsewhere, 'test'), loose);
    expect(await splitOf(join(elsewhere, 'test'))).toEqual([undefined]);
  });

  test('partners meet across archives, with the suffix kept, and vendors apart', async () => {
    const corpus = await openCorpus(
      seamless([
        { ...SMALL, id: 'V00_S0001_I00000001_P0001A', archive: 0 },
        { ...SMALL, id: 'V00_S0001_I00000001_P0002', archive: 1 },
        { ...SMALL, id: 'V01_S0001_I00000001_P0002', archive: 1 },
      ]),
    );
    expect(corpus.pairs.map(({ a, b }) => [a.id, b.id])).toEqual([
      ['V00_S0001_I00000001_P0001A', 'V00_S0001_I00000001_P0002'],
    ]);
    expect(corpus.unpaired.map(({ id }) => id)).toEqual(['V01_S0001_I00000001_P0002']);
    expect(lines(corpus)).toEqual([
      'error V01_S0001_I00000001_P0002: The recording is unpaired: its partner is not here.',
    ]);
  });

  test('shards, their extracted tree, both, and a half-extracted one read alike', async () => {
    const takes = pair(1);
    const expected = await (await firstPair(takes)).read();
    const root = seamless(takes, { as: 'extracted' });
    const expectTheSame = async () => {
      const { pairs, problems } = await openCorpus(root);
      expect([pairs.length, problems]).toEqual([1, []]);
      deepStrictEqual(await pairs[0].read(), expected);
    };
    await expectTheSame();
    writeSeamless(root, takes);
    await expectTheSame();
    truncateSync(join(root, `improvised/dev/0000/0001/${takes[1].id}.wav`), 999);
    await expectTheSame();
  });

  test('a repacked archive is read: nested, with long names, among strays and a looping link', async () => {
    const deep = 'a-long-name-'.repeat(12);
    const loose = scratch({ [`${deep}/notes.txt`]: 'stray' });
    for (const take of pair(1)) writeFiles(join(loose, deep), seamlessFiles(take));
    writeFileSync(join(loose, deep, `._${pair(1)[0].id}.npz`), 'left by macOS');
    const root = scratch();
    await create({ cwd: loose, file: join(root, 'mine.TAR') }, [deep]);
    symlinkSync(root, join(root, 'loop'));
    for (const path of [root, join(root, 'mine.TAR')])
      expect(await check(path)).toMatchObject({ pairs: 1, problems: [] });
  });

  test('archives are held against the file list', async () => {
    const listed = [0, 1, 2].flatMap((archive) => pair(archive + 1, { archive }));
    const otherBatch = pair(5, { batch: 1 });
    const root = seamless([...listed, ...pair(4, { archive: 3 })]);
    rmSync(join(root, 'improvised/dev/0000/0001.tar'));
    writeFiles(root, seamlessTables([...listed, ...otherBatch]));
    const corpus = await openCorpus(root);
    expect(names(corpus)).toEqual([nameOf(1), nameOf(3)]);
    expect(lines(corpus)).toEqual([
      expect.stringMatching(/^warning improvised\/dev\/0000\/0001.tar: .* missing/),
      expect.stringMatching(/^error improvised\/dev\/0000\/0003.tar: .* unlisted/),
    ]);
  });

  test('one archive alone says where each partner is', async () => {
    const root = seamless(pair(1));
    expect(lines(await openCorpus(join(root, 'improvised/dev/0000/0000.tar')))).toEqual([
      expect.stringContaining('_P0002, is not here; download improvised/dev/0000/0001.tar.'),
    ]);
  });

  test('three people, or two in different splits, are not guessed at', async () => {
    const third = { ...SMALL, id: `${nameOf(1)}_P0009` };
    const report = await check(seamless([...pair(1), third, ...pair(2, {}, { split: 'train' })]));
    expect(report).toMatchObject({ pairs: 0, unpaired: 5, hours: 0, validShare: null });
  });

  test('what is no corpus gets one line', async () => {
    await expect(openCorpus(join(scratch(), 'no'))).rejects.toThrow(/no: There is no such file/);
    for (const files of [{}, { 'photos.tar': tar({ 'cat.jpg': Buffer.from('x') }) }])
      await expect(openCorpus(scratch(files))).rejects.toThrow(/no conversations here/);
    const root = seamless(pair(1));
    writeFiles(root, { 'beat/smplxflame_30/1_wayne_0_1_1.npz': '' });
    await expect(openCorpus(root)).rejects.toThrow(/several data sets/);
    const withOutput = seamless(pair(1));
    for (const name of ['a.npz', 'b.npz', 'a.wav', 'b.wav'])
      writeFiles(withOutput, { [`out/${name}`]: '' });
    await expect(openCorpus(withOutput)).rejects.toThrow(/several data sets.*improvised.*out\/a/);
  });
});

describe('filters and tables', () => {
  const takes = [
    ...pair(1, { split: 'train', relationship: 'familiar' }),
    ...pair(2, { label: 'naturalistic', interactionType: 'charades' }),
    ...pair(3, { relationship: 'familiar', interactionType: 'grounded_gesture' }),
  ];

  test('each filter keeps its pairs, from any folder of the data set', async () => {
    const root = seamless(takes);
    for (const [filters, kept] of [
      [{ split: 'val' }, [2, 3]],
      [{ label: 'Naturalistic', vendor: 'v00' }, [2]],
      [{ relationship: 'familiar' }, [1, 3]],
      [{ relationshipDetail: 'friends', split: ['dev', 'test'] }, [3]],
      [{ interactionType: ['Grounded gesture', 'ipc_conversation'] }, [1, 3]],
    ])
      expect(names(await openCorpus(root, filters))).toEqual(kept.map(nameOf));
    const inner = await openCorpus(join(root, 'improvised/dev'), { relationship: 'familiar' });
    expect(inner.pairs).toMatchObject([
      {
        split: 'dev',
        interactionType: 'grounded_gesture',
        prompt: { participant_a_prompt_text: 'Ask, then say "why".\nListen.' },
        a: { participant: 'V00_P0005A' },
      },
    ]);
    expect(inner.pairs[0].a.personality).toEqual({
      extraversion: 3.5,
      agreeableness: 4,
      neuroticism: 2.25,
      openness: 5,
    });
  });

  test('a filter that nothing passes says why', async () => {
    const root = seamless(takes);
    const refusal = (filters) => expect(openCorpus(root, filters)).rejects;
    await refusal({ split: 'tset' }).toThrow('No pair has the split tset; choose from dev, train.');
    await refusal({ relationship: 'familiar', interactionType: 'charades' }).toThrow(/at once/);
    writeFiles(root, { 'relationships.csv': 'vendor_id,session\n' });
    await refusal({ relationship: 'familiar' }).toThrow(/relationships.csv: .* "session_id"/);
    rmSync(join(root, 'relationships.csv'));
    await refusal({ relationship: 'familiar' }).toThrow(/comes from .*relationships.csv/);
  });

  test('tables that a spreadsheet has saved give the same pairs', async () => {
    const root = seamless(takes);
    const describeAll = async () =>
      JSON.stringify((await openCorpus(root)).pairs, (key, value) =>
        key === 'prompt' ? 0 : value,
      );
    const expected = await describeAll();
    for (const [name, text] of Object.entries(seamlessTables(takes))) {
      const saved = text
        .replace(/(?<=^|,)0+(?=\d)/gm, '')
        .replace(/,(?! )/g, ';')
        .replace(/(?<=\d)\.(?=\d)/g, ',')
        .replace(/^.*/, (header) => header.toUpperCase().replaceAll('_', ' '))
        .replaceAll('\n', '\r\n');
      writeFiles(root, { [name]: `\uFEFF${saved};;;\r\n` });
    }
    expect(await describeAll()).toBe(expected);
  });

  test('people who are in two splits are counted', async () => {
    const again = pair(2, { split: 'test' }, { id: `${nameOf(2)}_P0002` });
    const { sharedParticipants } = await check(seamless([...pair(1), ...again]));
    expect(sharedParticipants).toEqual({ V00_P0002: ['dev', 'test'] });
  });
});

describe('reading', () => {
  test('a person stands upright on the floor, facing +Z, with a face and a 24 kHz voice', async () => {
    const { b } = await (await firstPair(seamlessPair(1))).read();
    expect([b.motion.frames, b.motion.fps, b.audio.length]).toEqual([60, 30, 48_000]);
    expect(b.motion.face.width).toBe(137);
    for (const frame of [0, 3, 59]) {
      const { positions } = worldPose(b.motion, frame);
      const at = (joint, axis) => positions[JOINT[joint] * 3 + axis];
      expect(at('head', 1)).toBeGreaterThan(1.4);
      expect(Math.abs(at('left_foot', 1))).toBeLessThan(0.1);
      expect(at('left_shoulder', 0) - at('right_shoulder', 0)).toBeGreaterThan(0.25);
      expect(at('left_wrist', 2) - at('left_elbow', 2)).toBeGreaterThan(0.05);
    }
    expect(b.audio.reduce((x, y) => Math.max(x, y))).toBeCloseTo(6000 / 2 ** 15, 2);
  });

  test('a lost frame, with its translation of 8e13, changes no other frame', async () => {
    const [clean, lost] = await Promise.all(
      [{}, { lost: (frame) => frame === 12 }].map(async (b) =>
        (await firstPair(pair(1, {}, b))).b.motion(),
      ),
    );
    expect([...lost.valid.keys()].filter((frame) => !lost.valid[frame])).toEqual([12]);
    const others = (values) => values.filter((_, i) => Math.floor(i / POSE_SIZE) !== 12);
    expectClose(others(lost.rotations), others(clean.rotations), 0);
    expectClose(lost.pelvis, clean.pelvis, 1e-3);
  });

  test('halfway from a turn of 3.1 to one of -3.1 is a half turn', async () => {
    const arrays = { 'smplh:body_pose': [3.1, 0, 0, ...Array(60).fill(0), -3.1, 0, 0] };
    const motion = await (await firstPair(pair(1, {}, { arrays }))).b.motion();
    const hip = resampleMotion(motion, 60).rotations.subarray(POSE_SIZE + 4, POSE_SIZE + 8);
    expectClose(hip.map(Math.abs), [1, 0, 0, 0], 1e-6);
  });

  test('arrays of no frames parse, and their pair is refused by name', async () => {
    const empty = await firstPair(pair(1, {}, { frames: 0 }));
    const { 'smplh:body_pose': pose } = await empty.b.features(['smplh:body_pose']);
    expect(pose.shape).toEqual([0, 21, 3]);
    const error = await empty.read().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RecordingError);
    expect(error.message).toMatch(/0001.tar.V00_\w+_P0002.npz: The motion has no frames/);
  });

  test.for([
    [{ silent: true }, 'warning', 'The audio is silent'],
    [{ silent: true, audioSeconds: 0 }, 'error', 'The audio file is empty'],
  ])('a dead microphone is named, and has no BeatAlign: %j', async ([damage, severity, reason]) => {
    const root = seamless(seamlessPair(1, { face: false }, damage));
    expect(lines(await check(root))).toEqual([
      expect.stringContaining(`${severity} ${nameOf(1)}_P0002: ${reason}`),
    ]);
    const [{ b }] = (await openCorpus(root)).pairs;
    expect(await b.voiceActivity()).toEqual([]);
    const sound = { samples: await b.audio(), sampleRate: 24_000 };
    const score = beatAlign(jointPositions(await b.motion(), 22), 30, sound);
    expect(score.value).toBeUndefined();
    expect(score.reason).toMatch(/audio/);
  });

  test('words, voice activity, annotations and face features', async () => {
    const annotations = { '3P-V': [{ annotation: 'nods', start_ts: 1, end_ts: 1 }], '1P-R': [] };
    const { a, b } = await firstPair(pair(1, {}, { annotations, face: true }));
    const words = [
      { text: 'about', start: 0.125, end: 0.5, score: 0.9 },
      { text: '20' },
      { text: 'years', start: 0.75, end: 1, score: 0.8 },
    ];
    expect(await b.transcript()).toEqual([{ start: 0.125, end: 1, text: 'about 20 years', words }]);
    expect(await b.voiceActivity()).toEqual([{ start: 0.125, end: 1 }]);
    expect(await b.annotations()).toEqual({
      '3P-V': [{ start: 1, end: 1, text: 'nods' }],
      '1P-R': [],
    });
    expect(await a.annotations()).toEqual({});
    const keys = ['movement:FAUValue', 'movement:hypernet_features', 'movement_v4:is_occluded'];
    const shapes = Object.values(await b.features(keys)).map(({ shape }) => shape);
    expect(shapes.join(' ')).toBe('30,24 2,5120');
    expect(await a.features(keys)).toEqual({});
  });

  test("Python's NaN, a lone annotation and a bad transcript leave the rest readable", async () => {
    const json = () =>
      Buffer.from(`{"metadata:transcript": [{"start": NaN}], "metadata:vad": [{"start": 0, "end": 1}],
        "annotations:3P-V": {"annotation": "says \\"a\\": NaN", "start_ts": 0, "end_ts": 1}}`);
    const { b } = await firstPair(pair(1, {}, { damage: { json } }));
    expect(await b.annotations()).toEqual({
      '3P-V': [{ start: 0, end: 1, text: 'says "a": NaN' }],
    });
    expect(await b.voiceActivity()).toHaveLength(1);
    await expect(b.transcript()).rejects.toThrow(
      'entry 1 of "metadata:transcript" has no valid start',
    );
  });

  test("a video's size, turn and rate are those that FFmpeg gave it", async (context) => {
    needs(context, 'ffmpeg');
    const [plain, turned] = ['plain.mp4', 'turned.mp4'].map((name) => join(scratch(), name));
    const ffmpeg = (args, ...rest) =>
      execFileSync('ffmpeg', ['-v', 'error', ...args.split(' '), ...rest]);
    ffmpeg('-f lavfi -i color=s=36x64:r=30000/1001 -frames:v 30', plain);
    // The track's matrix, for a quarter turn. FFmpeg's option for it differs by version.
    const bytes = readFileSync(plain);
    [0, 0x10000, 0, -0x10000, 0].forEach((value, i) =>
      bytes.writeInt32BE(value, bytes.indexOf('tkhd') + 44 + 4 * i),
    );
    writeFileSync(turned, bytes);
    const video = (path) => ({ damage: { mp4: () => readFileSync(path) } });
    const found = await firstPair(pair(1, video(plain), video(turned)));
    const facts = { width: 36, height: 64, frames: 30, fps: expect.closeTo(29.97, 2) };
    expect(await found.a.video()).toEqual({ ...facts, rotation: 0 });
    expect(await found.b.video()).toEqual({ ...facts, rotation: 90 });
    expect((await found.a.motion()).fps).toBe(30_000 / 1001);
    await expect(found.check()).rejects.toThrow(/rotated/);
  });
});

describe('frame rates', () => {
  // Frames and seconds of real recordings, as lwang29/seamless_processing reports them.
  test.for([
    ['V00', 5160, 172, 30],
    ['V02', 5040, 168, 30],
    ['V03', 5934, 198, 29.97],
    ['V03', 16_364, 546, 29.97],
    ['V03', 4676, 156, 29.97],
    ['V01', 8452, 282, 29.97],
  ])('%s with %i frames in %i s is at %d', ([vendor, frames, time, fps]) => {
    expect(seamlessRate({ vendor, frames, seconds: [time, time] })).toBeCloseTo(fps, 3);
  });

  test("any camera's rate is found, though frames are spare and one sound is cut", () => {
    const random = seeded(1);
    for (let trial = 0; trial < 500; trial++) {
      const fps = [25, 30_000 / 1001, 30, 48_000 / 1001, 60][trial % 5];
      const time = 400 + 600 * random();
      const frames = Math.round(fps * time) + Math.floor(7 * random()) - 3;
      const own = trial % 3 ? time : time * random();
      expect(seamlessRate({ vendor: 'V01', frames, seconds: [own, time] })).toBe(fps);
    }
  });

  test("a rate that is no camera's needs both sounds to vouch for it", () => {
    expect(seamlessRate({ vendor: 'V01', frames: 4100, seconds: [100, 100] })).toBe(41);
    expect(seamlessRate({ vendor: 'V01', frames: 4100, seconds: [100, 90] })).toBeUndefined();
  });

  test('partners at different rates are aligned by seconds', async () => {
    const { a, b } = await (await firstPair(pair(1, { damage: NONE }, { fps: 48 }))).read();
    expect([a, b].map(({ motion }) => [motion.fps, motion.frames]).join()).toBe('48,48,48,48');
    const steady = await (await firstPair(pair(1, { fps: 48 }))).a.motion();
    expectClose(
      a.motion.rotations.subarray(0, 46 * POSE_SIZE).map(Math.abs),
      steady.rotations.subarray(0, 46 * POSE_SIZE).map(Math.abs),
      0.04,
    );
  });

  test('a sound that is cut to half does not pass for 60 fps', async () => {
    const cut = await firstPair(pair(1, { seconds: 4, damage: NONE }, { audioSeconds: 2 }));
    const warnings = [];
    const { b } = await cut.read({ onWarning: ({ reason }) => warnings.push(reason) });
    expect([b.motion.fps, b.motion.frames, b.audio.length]).toEqual([30, 60, 48_000]);
    expect(warnings).toEqual([expect.stringMatching(/4.00 s but .* 2.00 s; only the overlap/)]);
  });
});

test('every kind of damage is named, stops no other pair, and agrees with reading', async () => {
  const half = (bytes) => bytes.subarray(0, bytes.length / 2);
  const noActivity = (bytes) =>
    Buffer.from(JSON.stringify({ ...JSON.parse(bytes), 'metadata:vad': [] }));
  const cases = [
    [{ damage: { npz: half } }, /error .*cut short/],
    [{ damage: { wav: half } }, /error .*audio file is cut short/],
    [{ damage: { wav: (bytes) => bytes.fill(0xff, 9002, 9006) } }, /error .*(NaN|finite|number)/],
    [{ damage: { npz: () => undefined } }, /error .*missing its motion/],
    [{ damage: { wav: () => undefined } }, /error .*missing its audio/],
    [{ arrays: { 'smplh:body_pose': [NaN] } }, /error .*NaN/],
    [{ lost: (frame) => frame > 6 }, /error .*7 valid frames/],
    [{ video: [3840, 2160] }, /error .*landscape/],
    [{ damage: { json: half } }, /warning .*JSON is damaged/],
    [{ damage: { json: () => undefined } }, /warning .*json is missing/],
    [{ damage: { json: noActivity } }, /warning .*voice activity is empty/],
    [{ damage: { mp4: half } }, /warning .*video is unreadable/],
  ];
  const root = seamless([
    ...cases.flatMap(([damage], i) => pair(i + 1, {}, damage)),
    ...pair(20, { audioSeconds: 0 }),
    ...pair(21, { archive: 2, lost: (frame) => frame < 15 }),
    ...pair(22, { archive: 2 }),
  ]);
  const archive = join(root, 'improvised/dev/0000/0002.tar');
  truncateSync(archive, readFileSync(archive).indexOf(`${nameOf(22)}_P0044.wav`) + 2000);

  const report = await check(root);
  expect(lines(report)).toEqual([
    ...cases.map(([, pattern]) => expect.stringMatching(pattern)),
    expect.stringMatching(/P0039A: The audio file is empty/),
    expect.stringMatching(/P0040: The audio file is empty/),
    expect.stringMatching(/P0044: .*missing its audio/),
    expect.stringMatching(/0002.tar: The archive is cut short/),
  ]);
  cases.forEach((_, i) => expect(report.problems[i].id).toBe(pair(i + 1)[1].id));
  expect(report).toMatchObject({ pairs: 5, unpaired: 0, frameRates: { 30: 10 } });
  expectClose([report.hours * 3600, report.validShare], [5, 0.9], 1e-9);

  const { pairs } = await openCorpus(root);
  const reads = await Promise.allSettled(pairs.map((found) => found.read()));
  const readable = pairs.filter((_, i) => reads[i].status === 'fulfilled');
  expect(names({ pairs: readable })).toEqual([8, 9, 10, 11, 12, 21].map(nameOf));
});
