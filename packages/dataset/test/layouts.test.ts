// BEAT2, GENEA and conversation folders, through the interface that Seamless has.
import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { encodeWav } from '@dyad/audio';
import { openCorpus, readConversation } from '@dyad/dataset/node';
import { createMotion, JOINT, POSE_SIZE, worldPose, writeBvh, writeNpz } from '@dyad/smplx';
import { babble } from '@dyad/testing';
import { npy, npz } from '@dyad/testing/containers';
import { describe, expect, test } from 'vitest';
import { check, lines, names, scratch } from './scratch.js';
import { GESTURE_KINDS, TEXT_GRID, WORD_LIST } from './timed-text.js';

const voice = (seed, seconds = 1) =>
  encodeWav([Float32Array.from(babble(seed, seconds, 8000))], 8000);
const hum = (seconds) => encodeWav([new Float32Array(seconds * 8000).fill(0.1)], 8000);

const UTTERANCES = [
  {
    start: 0.1,
    end: 0.9,
    text: 'say "hi"',
    words: [
      { start: 0.1, end: 0.4, text: 'say' },
      { start: 0.4, end: 0.9, text: '"hi"' },
    ],
  },
  { start: 2, end: 2.5, text: 'café', words: [{ start: 2, end: 2.5, text: 'café' }] },
];

describe('BEAT2', () => {
  const clip = (name, frames, seconds, language = 'beat_english_v2.0.0') => ({
    [`${language}/smplxflame_30/${name}.npz`]: npz({
      poses: npy([frames, 165], new Float32Array(frames * 165)),
      trans: npy(
        [frames, 3],
        new Float32Array(frames * 3).map((_, i) => (i % 3 === 1 ? 1.3 : 0)),
      ),
      mocap_frame_rate: npy([], Float64Array.of(30)),
    }),
    [`${language}/wave16k/${name}.wav`]: hum(seconds),
  });

  test('a clip is an agent with no partner, with its split, words and gestures', async () => {
    const root = scratch({
      ...clip('1_wayne_0_1_1', 30, 1),
      ...clip('2_scott_0_1_1', 30, 1),
      'beat_english_v2.0.0/wave16k/2_scott_0_2_2.wav': hum(1),
      'beat_english_v2.0.0/textgrid/1_wayne_0_1_1.TextGrid': TEXT_GRID,
      'beat_english_v2.0.0/sem/1_wayne_0_1_1.txt': GESTURE_KINDS,
      'beat_english_v2.0.0/train_test_split.csv':
        'id,type\n1_wayne_0_1_1,val\n2_scott_0_1_1,train\n',
    });
    expect(lines(await check(root))).toEqual([expect.stringMatching(/2_2: .*missing its motion/)]);
    const { layout, pairs } = await openCorpus(root, { split: 'dev' });
    expect([layout, pairs]).toMatchObject([
      'beat2',
      [{ a: undefined, b: { participant: '1_wayne' } }],
    ]);
    const { a, b } = await pairs[0].read();
    expect([a.motion.valid, a.audio]).toEqual([new Uint8Array(30), new Float32Array(24_000)]);
    // Its zeros are a relaxed hand, and not a flat one.
    expect(b.motion.rotations[JOINT.left_index2 * 4 + 3]).toBeLessThan(0.999);
    expect(await pairs[0].b.transcript()).toEqual(UTTERANCES);
    expect(await pairs[0].b.annotations()).toEqual({
      sem: [
        { start: 0, end: 1.5, text: '01_beat_align' },
        { start: 1.5, end: 2.5, text: '07_iconic_h' },
      ],
    });
  });

  test('62 s of audio with 1,800 frames warns, and only the overlap is used', async () => {
    const [pair] = (await openCorpus(scratch(clip('1_wayne_0_1_1', 1800, 62)))).pairs;
    const warnings = [];
    const { b } = await pair.read({ onWarning: ({ reason }) => warnings.push(reason) });
    expect([b.motion.fps, b.motion.frames, b.audio.length]).toEqual([30, 1800, 60 * 24_000]);
    expect(warnings).toEqual([expect.stringMatching(/62.00 s but .* 60.00 s; only the overlap/)]);
  });

  test('17,982 frames with 600 s of audio are at 29.97 fps', async () => {
    const report = await check(scratch(clip('1_wayne_0_1_1', 17_982, 600)));
    expect(report).toMatchObject({ frameRates: { 29.97: 1 }, problems: [] });
    expect(report.hours * 3600).toBeCloseTo(600, 2);
  });

  test('languages that share a name are kept apart', async () => {
    const root = scratch({ ...clip('1_a', 30, 1), ...clip('1_a', 30, 1, 'beat_spanish_v2.0.0') });
    expect(names(await openCorpus(root))).toEqual([
      'beat_english_v2.0.0_1_a',
      'beat_spanish_v2.0.0_1_a',
    ]);
  });

  test("Praat's short form, in UTF-16, gives the same words", async () => {
    const short = TEXT_GRID.replace(/^ *(item|intervals) \[.*\n|^.*?[=?] /gm, '');
    const root = scratch({
      ...clip('1_a', 30, 1, '.'),
      'TextGrid/1_A.textgrid': Buffer.from(`\uFEFF${short}`, 'utf16le'),
    });
    expect(await (await openCorpus(root)).pairs[0].b.transcript()).toEqual(UTTERANCES);
  });
});

describe('GENEA 2023', () => {
  const facingBack = createMotion(30, 30);
  for (let frame = 0; frame < 30; frame++) {
    facingBack.rotations.set([0, 1, 0, 0], frame * POSE_SIZE);
    facingBack.pelvis[frame * 3 + 2] = 1.5;
  }
  const side = (take, speaker, seed) => {
    const path = (kind) => `${take.slice(0, 3)}/${speaker}/${kind}/${take}_${speaker}.${kind}`;
    const motion = speaker === 'interloctr' ? facingBack : createMotion(30, 30);
    return {
      [path('bvh')]: writeBvh(motion),
      [path('wav')]: voice(seed),
      [path('tsv')]: WORD_LIST,
    };
  };
  const take = (name, a, b) => ({ ...side(name, 'interloctr', a), ...side(name, 'main-agent', b) });
  const row = 'val_2023_v0_000,07,fingers_incl,12,fingers_excl\n';

  test.for([
    `prefix,main-agent_id,main-agent_has_fingers,interloctr_id,interloctr_has_fingers\n${row}`,
    row,
  ])('the main agent is B, and A is turned into a frame of their own, %#', async (metadata) => {
    const root = scratch({ ...take('val_2023_v0_000', 1, 2), 'val/metadata.csv': metadata });
    const { layout, pairs, problems } = await openCorpus(root);
    expect({ layout, pairs, problems }).toMatchObject({
      layout: 'genea',
      pairs: [
        {
          split: 'dev',
          a: { id: 'val_2023_v0_000_interloctr', participant: '12' },
          b: { participant: '7' },
        },
      ],
      problems: [],
    });
    const { positions } = worldPose((await pairs[0].read()).a.motion, 0);
    expect(positions[JOINT.left_wrist * 3]).toBeGreaterThan(0.5);
    expect(positions[2]).toBeCloseTo(0, 3);
    expect(await pairs[0].a.transcript()).toEqual(UTTERANCES);
  });

  test('a swapped twin counts once, and what is incomplete is named', async () => {
    const files = {
      ...take('trn_2023_v0_000', 1, 2),
      ...take('trn_2023_v0_001', 3, 4),
      ...take('trn_2023_v0_002', 2, 1),
      ...side('trn_2023_v0_003', 'main-agent', 5),
      ...take('tst_2023_v0_000', 6, 7),
    };
    delete files['tst/main-agent/bvh/tst_2023_v0_000_main-agent.bvh'];
    const corpus = await openCorpus(scratch(files));
    expect(names(corpus)).toEqual(['trn_2023_v0_000', 'trn_2023_v0_001']);
    expect(lines(corpus)).toEqual([
      expect.stringMatching(/^warning trn_2023_v0_002: It is trn_2023_v0_000 with the roles/),
      expect.stringMatching(/^error trn_2023_v0_003_main-agent: .*unpaired/),
      expect.stringMatching(/^error tst_2023_v0_000_main-agent: .*missing its motion/),
    ]);
  });
});

describe('conversation folders', () => {
  const conversation = (name, changes = {}) => {
    const motion = writeNpz(createMotion(30, 30));
    const files = { 'a.npz': motion, 'B.NPZ': motion, 'a.wav': voice(1), 'b.wav': voice(2, 1.5) };
    return Object.fromEntries(
      Object.entries({ ...files, ...changes }).flatMap(([file, bytes]) =>
        bytes ? [[`${name}/${file}`, bytes]] : [],
      ),
    );
  };

  test('they read as readConversation reads them, alone or in a corpus', async () => {
    const root = scratch(conversation('call', { 'b.csv': 'time,gesture\n0,Wave\n0.5,\n' }));
    const expected = await readConversation(join(root, 'call'));
    for (const path of [root, join(root, 'call')]) {
      const { layout, pairs } = await openCorpus(path);
      expect([layout, pairs]).toMatchObject(['folders', [{ folder: join(root, 'call') }]]);
      deepStrictEqual(await pairs[0].read(), expected);
      expect(await pairs[0].b.annotations()).toEqual({
        gesture: [{ start: 0, end: 0.5, text: 'wave' }],
      });
    }
  });

  test('a bad folder is named and stops no other, and a masked partner is allowed', async () => {
    const masked = writeNpz({ ...createMotion(30, 30), valid: new Uint8Array(30) });
    const report = await check(
      scratch({
        ...conversation('broken', { 'a.npz': 'text' }),
        ...conversation('long', { 'b.wav': voice(2, 3) }),
        ...conversation('masked', { 'a.npz': masked }),
        ...conversation('partial', { 'b.wav': undefined }),
        ...conversation('.hidden'),
        'notes/readme.txt': 'stray',
      }),
    );
    expect(report.pairs).toBe(1);
    expect(lines(report)).toEqual([
      expect.stringMatching(/^error broken\/a: This is not an .npz/),
      expect.stringMatching(/^error long: The audio of long\/b lasts 3.00 s/),
      expect.stringMatching(/^warning masked\/a: The motion has 0 valid frames/),
      expect.stringMatching(/^error partial: There is no b.wav/),
    ]);
  });
});
