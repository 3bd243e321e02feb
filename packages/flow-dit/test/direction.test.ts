// What a model cannot do is refused by name, and what it can is passed on as it was asked.
import { Initializer, Random } from '@dyad/core-tensor';
import {
  Adapter,
  animateFlow,
  directionFrom,
  flowSchema,
  GESTURE_NAMES,
  namedGesture,
  posedParts,
  streamFlow,
  trainFlow,
} from '@dyad/flow-dit';
import { parseConfig } from '@dyad/rvq-vae';
import { createMotion, JOINT, jointPositions, sliceMotion } from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import { expect, test } from 'vitest';
import { codesOf } from '../src/adapter-codes.js';
import { cuesFor } from '../src/direction.js';
import {
  device,
  examplesOf,
  performer,
  tinyConfig,
  tinyModel,
  tower,
  TRAINING,
  twoOf,
  USUAL,
  voicesOf,
  wander,
} from './planted.js';

const converse = twoOf((random) => performer({ voice: wander(random), head: wander(random) }));
const talk = converse(new Random(0));
const play = (models, options) =>
  animateFlow(models, voicesOf(talk), { speech: tower, ...options });
const plain = tinyModel(['speech']);
const directable = tinyModel(['speech', 'partnerBody', 'head', 'arousal', 'gesture']);

test.for([
  [{ expressivity: 0.5 }, 'not trained with expressivity'],
  [{ expressivity: 0 }, 'not trained with expressivity'],
  [{ dynamism: { arms: 1 } }, 'not trained with the dynamism "arms"'],
  [{ arousal: 0 }, 'not trained with arousal'],
  [{ valence: [[0, 1]] }, 'not trained with valence'],
  [{ gestures: [{ motion: 'nod', at: 1 }] }, 'not trained with gestures'],
  [{ curves: { speech: 1 } }, 'not trained with a curve "speech"'],
  [{ expresivity: 1 }, 'no control "expresivity"'],
])('a model without the control refuses %j', async ([direction, cause]) => {
  for (const who of ['a', 'b'])
    await expect(play(plain, { [who]: direction })).rejects.toThrow(cause);
});

test.for([
  [{ b: { expressivity: 1.2 } }, 'from 0 to 1'],
  [{ b: { arousal: NaN } }, 'from -1 to 1'],
  [{ b: { arousal: [] } }, 'no points'],
  [{ b: { expressivity: '0.5' } }, 'is "0.5"; give a number'],
  [{ b: { expressivity: [0.2, 0.9] } }, '[seconds, value] points'],
  [
    {
      b: {
        arousal: [
          [2, 0],
          [1, 0],
        ],
      },
    },
    'back in time',
  ],
  [{ b: { gestures: [{ motion: 'nod', at: 30 }] } }, 'audio lasts 30.0 s'],
  [{ b: { gestures: [{ motion: 'bow', at: 1 }] } }, 'no gesture "bow"'],
  [{ b: { gestures: [{ motion: createMotion(9, 30), at: 1 }] } }, 'does not pose'],
  [{ b: { gestures: [{ motion: 'nod', at: 1, parts: ['tail'] }] } }, 'no part "tail"'],
  [
    {
      b: {
        gestures: [
          { motion: 'shake', at: 1.5 },
          { motion: 'nod', at: 1 },
        ],
      },
    },
    'same part of the body',
  ],
  [{ a: { expressivity: 1 }, partner: talk.a.motion }, 'cannot be directed'],
  [{ partner: createMotion(10, 30) }, 'cut them to the same stretch'],
  [{ expressivity: 1 }, 'under "a" or "b"'],
  [{ steps: 0 }, 'steps'],
  [{ fps: 0 }, 'frame rate'],
  [{ speech: undefined }, 'reads the "toy" speech tower'],
])('a mistaken request names its cause (%#)', async ([options, cause]) => {
  await expect(play(directable, options)).rejects.toThrow(cause);
});

test.for([NaN, 0, Infinity])('a stream refuses a frame rate of %d', async (fps) => {
  await expect(streamFlow(plain, voicesOf(talk), { fps }).next()).rejects.toThrow('frame rate');
});

test('a partner is refused by a model that cannot see one, and a cascade out of order', async () => {
  await expect(play(plain, { partner: talk.a.motion })).rejects.toThrow(
    "not trained with the partner's motion",
  );
  const [face, body] = [
    tinyModel(['speech'], { generates: ['face'] }),
    tinyModel(['speech', 'headRotation']),
  ];
  await expect(play([body, face])).rejects.toThrow(
    'put the model that generates the face before it',
  );
  await expect(play([plain, body])).rejects.toThrow('the same thing');
  await expect(play([face, tinyModel(['speech'], { frames: 20 })])).rejects.toThrow(
    'the same fps, frames and overlap',
  );
});

test.for([
  [['speech', 'body'], {}, 'the body that it generates'],
  [['speech', 'gesture'], { generates: ['face'] }, 'generates the body'],
  [['speech'], { generates: ['face'], face: undefined }, 'give their width'],
  [['speech'], { overlap: 9 }, 'more than half a window'],
  [['speech'], { heads: 3 }, 'even share'],
  [[{ head: { ...USUAL.head, thresholds: [[1]] } }], {}, 'rising list of thresholds'],
  [[{ gesture: { ...USUAL.gesture, parts: [1] } }], {}, 'do not add up'],
  [
    [{ gesture: { ...USUAL.gesture, width: 3, parts: undefined } }],
    {},
    '"gesture" must be 258 values',
  ],
  [[{ speech: { ...USUAL.head, width: 2 } }], {}, '"speech" must be values'],
])('a configuration that cannot work is refused (%#)', ([conditions, more, cause]) => {
  expect(() => parseConfig(flowSchema, tinyConfig(conditions, more))).toThrow(cause);
});

test('a corpus without what a condition needs is refused', async () => {
  await expect(examplesOf(tinyConfig(['arousal']), converse)).rejects.toThrow(
    '"arousal" value a frame, and A has none',
  );
  const corpus = await examplesOf(tinyConfig(['speech']), converse);
  await expect(trainFlow(device, tinyConfig(['speech', 'head']), corpus, TRAINING)).rejects.toThrow(
    '"head"',
  );
  const training = corpus.training.map((example) => ({ ...example, weight: 0 }));
  await expect(
    trainFlow(device, tinyConfig(['speech']), { ...corpus, training }, TRAINING),
  ).rejects.toThrow('not all 0');
});

test('controls become levels: emotion by its 12 buckets, and expressivity between buckets', async () => {
  const direction = {
    arousal: [
      [1, -1],
      [2, 1],
    ],
    expressivity: 0.5,
    dynamism: { headPitch: 1 },
  };
  const [cues] = await cuesFor([directable], direction, 30);
  const over = (name) => [
    ...Object.fromEntries(cues)[name]({ start: 4, frames: 8, fps: 5 }).values,
  ];
  expect(over('arousal')).toEqual([0, 0, 2, 4, 7, 9, 11, 11]);
  expect(over('head').slice(0, 3)).toEqual([7, 3.5, 3.5]);
});

test('gestures of different parts may overlap, and each gives only its own frames and parts', async () => {
  const gestures = [
    { motion: 'wave', at: 1 },
    { motion: 'nod', at: 1.5 },
  ];
  const [[[, trackOver]]] = await cuesFor([directable], { gestures }, 30);
  const { values } = trackOver({ start: 8, frames: 20, fps: 10 });
  const given = (column) =>
    Array.from({ length: 20 }, (_, frame) =>
      Number.isNaN(values[frame * 258 + column]) ? '.' : '#',
    ).join('');
  expect([0, 18, 30, 144, 257].map(given)).toEqual([
    '....................',
    '.......###########..',
    '....................',
    '..##############....',
    '..##############....',
  ]);
});

test('the vocabulary does what its names say', () => {
  expect(GESTURE_NAMES.map((name) => posedParts(namedGesture(name)).join())).toEqual([
    'rightArm,rightHand',
    'head,leftArm,leftHand,rightArm,rightHand',
    'head',
    'head',
  ]);
  const path = (name, joint, axis) =>
    [...jointPositions(namedGesture(name)).data].filter((_, i) => i % 165 === 3 * joint + axis);
  const range = (values) => Math.max(...values) - Math.min(...values);
  expect(Math.min(...path('wave', JOINT.right_wrist, 1))).toBeGreaterThan(1.35);
  expect(range(path('wave', JOINT.right_middle3, 0))).toBeGreaterThan(0.15);
  expect(range(path('shrug', JOINT.left_shoulder, 1))).toBeGreaterThan(0.04);
  expectClose(
    path('shrug', JOINT.left_wrist, 0),
    path('shrug', JOINT.right_wrist, 0).map((x) => -x),
    0.01,
  );
  const eye = JOINT.left_eye_smplhf;
  expect(range(path('nod', eye, 1))).toBeGreaterThan(10 * range(path('nod', eye, 0)) + 0.02);
  expect(range(path('shake', eye, 0))).toBeGreaterThan(5 * range(path('shake', eye, 1)));
});

test("an adapter's codes are each second's mean, and turn back into controls", () => {
  const config = { rate: 1, arousal: 4, valence: 4, gestures: ['nod', 'shake', 'wave'] };
  const labelled = {
    curves: {
      arousal: [
        [0, -1],
        [4, 1],
      ],
    },
    gestures: [
      { name: 'nod', start: 0.1, end: 0.3 },
      { name: 'shake', start: 1, end: 2 },
      { name: 'wave', start: 2, end: 4 },
    ],
  };
  const codes = codesOf(labelled, config, 5);
  expect(Object.values(codes).map((list) => [...list])).toEqual([
    [0, 1, 2, 3, 3],
    [-1, -1, -1, -1, -1],
    [1, 2, 3, 3, 0],
  ]);
  const { arousal, gestures } = directionFrom(
    { arousal: codes.arousal, gestures: codes.gestures },
    config,
  );
  expect(arousal.slice(0, 2)).toEqual([
    [0.5, -0.75],
    [1.5, -0.25],
  ]);
  // The nod still has the head when the shake is due.
  expect(gestures.map(({ at, parts }) => [at, parts[0]])).toEqual([
    [0, 'head'],
    [2, 'rightArm'],
  ]);
  expect(() => directionFrom(codes, { ...config, gestures: ['bow'] })).toThrow(
    '"bow", which has no motion',
  );
});

test('a vocabulary’s accents may be spelt as any file system spells them', () => {
  const [composed, decomposed] = ['\u00e9paule', 'e\u0301paule'];
  const shrug = namedGesture('shrug');
  for (const [name, key] of [
    [composed, decomposed],
    [decomposed, composed],
  ]) {
    const codes = { gestures: Int32Array.of(1) };
    const { gestures } = directionFrom(codes, { rate: 1, gestures: [name] }, { [key]: shrug });
    expect(gestures[0].motion).toBe(shrug);
  }
});

test('a gesture takes the limbs that it moves, on any rest pose, and ignores invalid frames', () => {
  const nod = namedGesture('nod');
  const droop = (frame) =>
    nod.rotations.set([0, 0, -0.383, 0.924], (frame * 55 + JOINT.left_shoulder) * 4);
  droop(3);
  expect(posedParts(nod)).toEqual(['head', 'leftArm']);
  expect(posedParts({ ...nod, valid: new Uint8Array(nod.frames).fill(1).fill(0, 3, 4) })).toEqual([
    'head',
  ]);
  for (let frame = 0; frame < nod.frames; frame++) droop(frame);
  expect(posedParts(nod)).toEqual(['head']);
  expect(posedParts(sliceMotion(nod, 0, 1))).toEqual(['head', 'leftArm']);
});

test('one gesture may start as another ends, but not with it', async () => {
  const place = (...times) =>
    cuesFor([directable], { gestures: times.map((at) => ({ motion: 'nod', at })) }, 30);
  await expect(place(0.1, 1.2, 2.3)).resolves.toHaveLength(1);
  await expect(place(1, 1)).rejects.toThrow('same part');
});

test('an adapter gives no code that starts after the audio ends', async () => {
  const config = { speechTower: 'toy', speechWidth: 2, rate: 2, hidden: [], arousal: 4 };
  const adapter = new Adapter(new Initializer(device, 1), config);
  for (const [seconds, codes] of [
    [3, 6],
    [3.1, 7],
    [0.001, 1],
  ]) {
    const silence = new Float32Array(seconds * 24_000);
    expect((await adapter.predict({ a: silence, b: silence }, 'b', tower)).arousal).toHaveLength(
      codes,
    );
  }
});

test('what would train or play without effect is refused', async () => {
  const config = tinyConfig(['arousal']);
  const feeling = (arousal) => twoOf(() => performer({ curves: { arousal } }));
  await expect(examplesOf(config, feeling(7))).rejects.toThrow('scale it to lie from -1 to 1');
  await expect(
    trainFlow(device, config, await examplesOf(config, feeling(NaN)), TRAINING),
  ).rejects.toThrow('No training example gives "arousal"');
  await expect(play(tinyModel(['arousal']), { guidance: 2 })).rejects.toThrow(
    'not trained for guidance',
  );
  const face = tinyModel(['speech'], { generates: ['face'], face: { width: 9, headRotation: 0 } });
  await expect(play([face, tinyModel(['headRotation'])])).rejects.toThrow(
    'lay out the face differently',
  );
});
