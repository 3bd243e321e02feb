import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { encodeWav } from '@dyad/audio';
import { decodeCheckpoint } from '@dyad/core-tensor';
import { FLOW_PRESETS, headAngles, namedGesture, usualConditions } from '@dyad/flow-dit';
import {
  angularVelocity,
  axisAngleToQuat,
  createMotion,
  JOINT,
  worldPose,
  writeNpz,
} from '@dyad/smplx';
import { expect, test } from 'vitest';
import { residentWorkspace } from './resident-run.js';
import { BIN, sampleVoices } from './run.js';

const voices = await sampleVoices(2, 8);
/** Enough to show that an option changes the motion, where how it looks does not matter. */
const ROUGH = ['--steps', '2'];
const range = (values) => Math.max(...values) - Math.min(...values);
const speed = (motion) => angularVelocity(motion).reduce((sum, x) => sum + Math.abs(x), 0);
const wristHeight = (motion, time) =>
  worldPose(motion, time * 30).positions[JOINT.right_wrist * 3 + 1];

function withCall() {
  const space = residentWorkspace();
  writeFileSync(space.path('call.wav'), encodeWav(voices));
  const animate = async (out, ...more) => {
    await space.dyad('animate', 'call.wav', '--model', 'flow', '-o', out, ...more);
    return { a: space.motion(`${out}/a.npz`), b: space.motion(`${out}/b.npz`) };
  };
  return { ...space, animate };
}

test('--model flow writes a conversation folder, and --steps, --guidance and --seed reach the model', async () => {
  const { animate, path } = withCall();
  const plain = await animate('plain');
  expect(readdirSync(path('plain')).sort()).toEqual([
    'a.npz',
    'a.wav',
    'b.npz',
    'b.wav',
    'conversation.glb',
  ]);
  expect(readFileSync(path('plain/b.wav'))).toHaveLength(44 + 2 * voices[1].length);
  expect([plain.a.frames, plain.b.frames, plain.b.fps]).toEqual([180, 180, 30]);
  expect(
    await animate('same', '--steps', `${FLOW_PRESETS.starter.sampling.steps}`, '--guidance', '1.5'),
  ).toEqual(plain);
  const rough = await animate('rough', ...ROUGH);
  expect(rough.b.rotations).not.toEqual(plain.b.rotations);
  for (const [option, value] of [
    ['--guidance', '1'],
    ['--solver', 'midpoint'],
    ['--seed', '1'],
  ]) {
    const { b } = await animate(option.slice(2), ...ROUGH, option, value);
    expect(b.rotations).not.toEqual(rough.b.rotations);
  }
});

test('--expressivity is for both people, for one, or a curve', async () => {
  const { animate } = withCall();
  const [calm, mixed] = [
    await animate('calm', '--expressivity', '0'),
    await animate('mixed', '--expressivity', 'B:1', '--expressivity', '0'),
  ];
  expect(mixed.a).toEqual(calm.a);
  expect(speed(mixed.b)).toBeGreaterThan(3 * speed(calm.b));
  const rising = speed((await animate('rising', '--expressivity', '1@0:04,0@1.5s')).b);
  expect(
    speed((await animate('parts', '--expressivity', '1@4', '--expressivity', '0@1.5')).b),
  ).toBe(rising);
  expect(rising).toBeGreaterThan(speed(calm.b));
  expect(rising).toBeLessThan(speed(mixed.b));
});

test('--gesture takes a name or a motion file, for either person', async () => {
  const { animate, path } = withCall();
  writeFileSync(path('my@wave.npz'), writeNpz(namedGesture('wave')));
  const still = ['--expressivity', '0'];
  const named = await animate(
    'named',
    ...still,
    '--gesture',
    'b:Wave@2.4',
    '--gesture',
    'A: head shake@1',
  );
  const filed = await animate(
    'filed',
    ...still,
    '--gesture',
    'my@wave.npz@2.4',
    '--gesture',
    'shrug:Head+left_arm@2.4',
  );
  for (const { b } of [named, filed]) {
    expect(wristHeight(b, 3)).toBeGreaterThan(1.3);
    expect(Math.max(wristHeight(b, 1), wristHeight(b, 5.5))).toBeLessThan(1.1);
  }
  const yaws = ({ a }) => headAngles(a).values.filter((_, i) => i % 3 === 1);
  expect(range(yaws(named))).toBeGreaterThan(0.45);
  expect(range(yaws(filed))).toBeLessThan(0.15);
});

test('--partner is kept as A, and changes B', async () => {
  const { animate } = withCall();
  const [plain, other] = [
    await animate('plain', ...ROUGH),
    await animate('other', ...ROUGH, '--seed', '1'),
  ];
  const beside = await animate(
    'beside',
    ...ROUGH,
    '--partner',
    'other/a.npz',
    '--expressivity',
    '0.5',
  );
  expect(speed(beside.a) / speed(other.a)).toBeCloseTo(1, 3);
  expect(beside.b.rotations).not.toEqual(plain.b.rotations);
});

test.for([
  [['--arousal', '-0.5'], 'not trained with arousal'],
  [['--valence', 'a:0'], 'not trained with valence'],
  [['--expressivity', '50'], 'from 0 to 1'],
  [['--expressivity', '0,5'], 'from 0 to 1'],
  [['--gesture', 'b:shrug'], 'like b:shrug@4.2'],
  [['--gesture', 'b:shrug@4,2'], 'a time like 4.2'],
  [['--gesture', 'b:shrug@42'], 'the audio lasts 6.0 s'],
  [['--gesture', 'b:bow@1'], 'choose from wave, shrug, nod, shake'],
  [['--gesture', 'b:bow.npz@1'], 'bow.npz'],
  [['--expressivity', '0', '--expressivity', '1'], 'given twice'],
  [['--gesture', 'b:shrug:tail@1'], 'Give parts from'],
  [['--steps', '0'], 'from 1 to 1000'],
  [['--vocabulary', '.'], 'pass --adapter too'],
  [['--model', 'dyaplex', '--expressivity', '1'], '--expressivity is for a flow model'],
  [['--model', 'dyaplex', '--steps', '4'], '--steps is for a flow model'],
  [['--model', 'dyaplex', '--gesture', 'b:nod@1'], '--gesture is for a flow model'],
])('%j is refused, and nothing is written', async ([more, cause]) => {
  const { refusal, path } = withCall();
  expect(await refusal('animate', 'call.wav', '-o', 'out', '--model', 'flow', ...more)).toContain(
    cause,
  );
  expect(existsSync(path('out'))).toBe(false);
});

const TINY = {
  ...FLOW_PRESETS.starter,
  frames: 16,
  overlap: 4,
  layers: 1,
  width: 16,
  heads: 2,
  hidden: 16,
  timeWidth: 8,
};

/** Three conversations of people who wave a forearm, with faces and annotations. */
function withCorpus() {
  const space = withCall();
  for (let index = 0; index < 3; index++) {
    mkdirSync(space.path(`corpus/${index}`), { recursive: true });
    for (const [speaker, who] of ['a', 'b'].entries()) {
      const motion = createMotion(180, 30);
      const bend = (frame) => Math.sin(frame / 5 + 2 * index + speaker);
      for (let frame = 0; frame < 180; frame++) {
        axisAngleToQuat(
          motion.rotations,
          (frame * 55 + JOINT.left_elbow) * 4,
          [0, bend(frame), 0],
          0,
        );
      }
      motion.face = { width: 4, values: new Float32Array(720).map((_, i) => bend(i / 4)) };
      const file = (extension) => space.path(`corpus/${index}/${who}.${extension}`);
      writeFileSync(file('npz'), writeNpz(motion));
      writeFileSync(file('wav'), encodeWav([voices[speaker]]));
      writeFileSync(file('csv'), 'time,arousal,gesture\n0,-1,hello\n4,0,\n6,1,\n');
    }
  }
  const configure = (name, conditions, more = {}) => {
    const usual = usualConditions({ faceWidth: 4 });
    const picked = Object.fromEntries(conditions.map((key) => [key, usual[key]]));
    writeFileSync(space.path(name), JSON.stringify({ ...TINY, conditions: picked, ...more }));
    return ['--config', name];
  };
  const train = async (model, out, steps, ...more) =>
    (
      await space.dyad(
        'train',
        model,
        'corpus',
        '-o',
        out,
        '--steps',
        `${steps}`,
        '--batch',
        '4',
        '--learning-rate',
        '0.01',
        '--json',
        ...more,
      )
    )
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return {
    ...space,
    configure,
    train,
    checkpoint: (name) => decodeCheckpoint(readFileSync(space.path(name))),
  };
}

test('dyad train flow lowers the held-out loss, fits thresholds, resumes and fine-tunes', async () => {
  const { configure, train, checkpoint, animate, path, refusal } = withCorpus();
  mkdirSync(path('drills'));
  writeFileSync(path('drills/WAVE.NPZ'), writeNpz(namedGesture('wave')));
  const settings = [
    ...configure('tiny.json', ['speech', 'arms', 'gesture']),
    '--gestures',
    'drills',
    '--report-every',
    '10',
  ];
  const reports = await train('flow', 'model', 60, ...settings);
  expect(reports.at(-1).heldOutLoss).toBeLessThan(0.7 * reports[0].heldOutLoss);
  expect(checkpoint('model').config.conditions.arms.thresholds[0]).toHaveLength(7);
  expect(
    (await train('flow', 'model', 70, ...settings, '--resume')).map(({ step }) => step),
  ).toEqual([70]);
  expect(
    (await animate('out', '--model', 'model', '--expressivity', '1', '--gesture', 'b:nod@1')).b
      .frames,
  ).toBe(180);

  const tune = async (out, weights) => {
    writeFileSync(path('weights.json'), JSON.stringify(weights));
    return (
      await train(
        'flow',
        out,
        3,
        '--from',
        'model',
        '--weights',
        'weights.json',
        '--held-out',
        'corpus/2',
      )
    )[0];
  };
  const [one, two] = [await tune('one', { 0: 0 }), await tune('two', { 1: 0 })];
  expect(one.heldOutLoss).toBeLessThan(reports[0].heldOutLoss);
  expect(one.loss).not.toBe(two.loss);
  writeFileSync(path('weights.json'), '{ "9": 1 }');
  expect(
    await refusal('train', 'flow', 'corpus', '-o', 'x', '--weights', 'weights.json'),
  ).toContain('is named "9"');
  expect(
    await refusal('train', 'flow', 'corpus', '-o', 'model', '--from', 'model', '--force'),
  ).toContain('is an input');
});

test('a flow model learns the same from shards as from the corpus', async () => {
  const { configure, train, dyad, refusal, path } = withCorpus();
  mkdirSync(path('drills'));
  writeFileSync(path('drills/wave.npz'), writeNpz(namedGesture('wave')));
  writeFileSync(path('weights.json'), '{ "0": 3 }');
  const model = [
    ...configure('tiny.json', ['speech', 'partnerBody', 'gesture']),
    '--gestures',
    'drills',
  ];
  const split = ['--held-out', 'corpus/2'];
  await train('flow', 'direct', 3, ...model, ...split, '--weights', 'weights.json');
  await dyad('data', 'prepare', 'corpus', '-o', 'ready', '--model', 'flow', ...model, ...split);
  const options = ['--steps', '3', '--batch', '4', '--learning-rate', '0.01', '--recompute'];
  await dyad('train', 'flow', 'ready', '-o', 'stored', ...options, '--weights', 'weights.json');
  expect(readFileSync(path('stored')).equals(readFileSync(path('direct')))).toBe(true);
  expect(await refusal('train', 'flow', 'ready', '-o', 'x', '--from', 'flow')).toContain(
    'from the model to fine-tune',
  );
});

test('a cascade and an adapter are trained and played from the command line', async () => {
  const { configure, train, checkpoint, animate, path, refusal } = withCorpus();
  const face = { width: 4, headRotation: 1 };
  await train(
    'flow',
    'face',
    2,
    ...configure('face.json', ['speech', 'arousal'], { face, generates: ['face'] }),
  );
  await train(
    'flow',
    'body',
    2,
    ...configure('body.json', ['speech', 'headRotation', 'gesture'], { face }),
  );
  await train('adapter', 'adapter', 30, '--predicts', 'Arousal, gestures', '--rate', '1');
  expect(checkpoint('adapter').config).toMatchObject({ rate: 1, arousal: 12, gestures: ['hello'] });

  const cascade = ['--model', 'face', '--cascade', 'body'];
  const refused = (...more) => refusal('animate', 'call.wav', '-o', 'no', ...more);
  expect(await refused('--model', 'face')).toContain('generates only a face');
  expect(await refused(...cascade, '--adapter', 'adapter')).toContain(
    '"hello", which has no motion',
  );
  mkdirSync(path('words'));
  writeFileSync(path('words/Hello.npz'), writeNpz(namedGesture('wave')));
  writeFileSync(path('words/hello.bvh'), 'an export, which the .npz goes before');
  const adapter = ['--adapter', 'adapter', '--vocabulary', 'words'];
  expect(await refused('--model', 'flow', ...adapter)).toContain('not trained with arousal');
  const [free, adapted] = [
    await animate('free', ...cascade),
    await animate('adapted', ...cascade, ...adapter),
  ];
  expect(adapted.b.face.width).toBe(4);
  expect(adapted.b.face).not.toEqual(free.b.face);
  expect(adapted.b.rotations).not.toEqual(free.b.rotations);
});

test('training names what the corpus or the options lack', async () => {
  const { refusal, path } = withCorpus();
  const refused = (...more) => refusal('train', 'flow', 'corpus', '-o', 'x', ...more);
  expect(await refused('--conditions', 'speech,valence')).toContain('"valence"');
  expect(await refused('--conditions', 'speech,mood')).toContain('no condition "mood"');
  expect(await refused('--conditions', 'gestureCodes')).toContain('pass --codec');
  expect(await refused('--preset', 'paper', '--speech-tower', 'prosody')).toContain(
    'needs 137 "face" values a frame, and A has 4',
  );
  expect(await refusal('train', 'adapter', 'corpus', '-o', 'x', '--predicts', 'valence')).toContain(
    'gives valence',
  );
  expect(await refusal('data', 'prepare', 'corpus', '-o', 'x', '--conditions', 'speech')).toContain(
    'add --model flow',
  );
  expect(existsSync(path('x'))).toBe(false);
});

test.for([
  'data prepare corpus -o out --model flow --conditions speech,arousal',
  'train adapter corpus -o out --predicts gestures --steps 1',
])('annotations in milliseconds are pointed out by %s', (command) => {
  const { path } = withCorpus();
  writeFileSync(path('corpus/1/b.csv'), 'time,arousal,gesture\n0,-1,hello\n6000,1,\n');
  const args = [BIN, ...command.split(' ')];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: path(), encoding: 'utf8' });
  expect(status).toBe(0);
  expect(stderr).toMatch(/^note: corpus.1: b\.csv goes on to 6000\.0 s .* ends at 6\.0 s.*\n$/);
});

test('a flow model animates a corpus for the evaluation', async () => {
  const { path, dyad } = withCorpus();
  await dyad(
    'animate',
    'corpus',
    '--model',
    'flow',
    '--partner',
    'true',
    '--seconds',
    '2',
    '-o',
    'made',
  );
  expect(readdirSync(path('made'))).toEqual(['0', '1', '2']);
});
