// Each control and adapter learns a planted dependence, and loses it under a shuffle.
import { Random } from '@dyad/core-tensor';
import {
  animateFlow,
  directionFrom,
  FlowModel,
  gestureExample,
  prepareAdapterExamples,
  trainAdapter,
  trainFlow,
  usualConditions,
} from '@dyad/flow-dit';
import { CODEC_PRESETS, FeatureWriter, trainCodec } from '@dyad/rvq-vae';
import { JOINT, sliceMotion } from '@dyad/smplx';
import { expect, test } from 'vitest';
import {
  correlation,
  curveOf,
  device,
  elbowOf,
  examplesOf,
  expectLearned,
  faceOf,
  FPS,
  headOf,
  learn,
  mean,
  overTime,
  performer,
  SECONDS,
  tinyConfig,
  tinyModel,
  tower,
  TRAINING,
  twoOf,
  unseen,
  USUAL,
  voicesOf,
  wander,
  learnQuickly,
  QUICK,
} from './planted.js';

const direct = async (model, conversation, b) =>
  (await animateFlow(model, voicesOf(conversation), { speech: tower, fps: FPS, b })).b;

/** Arousal lifts the elbow and valence the head. */
const feeling = twoOf((random) => {
  const [arousal, valence] = [wander(random), wander(random)];
  return performer({
    elbow: arousal,
    head: valence,
    curves: { arousal: curveOf(arousal), valence: curveOf(valence) },
  });
});
const emotional = learnQuickly(tinyConfig(['arousal', 'valence']), feeling);

test('arousal and valence are followed as curves and as constants', async () => {
  const [model, [real, other]] = [await emotional, unseen(feeling)];
  const [made, shuffled] = [
    await direct(model, real, real.b.curves),
    await direct(model, real, other.b.curves),
  ];
  for (const read of [elbowOf, headOf])
    expectLearned(read(real.b.motion), read(made), read(shuffled));
  for (const level of [-0.6, 0.1, 0.6]) {
    const held = await direct(model, real, { arousal: level, valence: -level });
    expect(Math.abs(mean(elbowOf(held)) - level)).toBeLessThan(0.2);
    expect(Math.abs(mean(headOf(held)) + level)).toBeLessThan(0.2);
  }
});

test("a condition of one's own needs only a curve in the corpus", async () => {
  const pointing = twoOf((random) => {
    const elbow = wander(random);
    return performer({ elbow, curves: { target: curveOf((time) => 40 * elbow(time) + 100) } });
  });
  const model = await learnQuickly(
    tinyConfig([{ target: { kind: 'values', width: 1, dropout: 0.2 } }]),
    pointing,
  );
  const [real, other] = unseen(pointing);
  const under = async ({ b: { curves } }) => elbowOf(await direct(model, real, { curves }));
  expectLearned(elbowOf(real.b.motion), await under(real), await under(other));
});

test.for([
  ['head', headOf],
  ['arms', elbowOf],
  ['brows', (motion) => faceOf(motion, 0)],
  ['mouth', (motion) => faceOf(motion, 0)],
  ['gaze', (motion) => faceOf(motion, 0)],
])('the dynamism of %s rises with its level', async ([name, read]) => {
  const lively = twoOf((random) => {
    const [voice, vigour] = [wander(random), wander(random, 10)];
    const move = (time) => (0.5 + 0.5 * vigour(time)) * voice(time);
    const curve = curveOf(move);
    const curves = { brows: curve, mouth: curve, gazePitch: curve, gazeYaw: curve };
    return performer({ voice, curves, head: move, elbow: move, face: [move] });
  });
  const generates = [name === 'head' || name === 'arms' ? 'body' : 'face'];
  const model = await learnQuickly(tinyConfig(['ownSpeech', name], { generates }), lively, {
    steps: 900,
  });
  const [real] = unseen(lively);
  const travel = async (direction) => {
    const values = read(await direct(model, real, direction));
    return mean(values.slice(1).map((value, i) => Math.abs(value - values[i])));
  };
  const levels = [0, 0.25, 0.5, 0.75, 1];
  const travels = [];
  for (const expressivity of levels) travels.push(await travel({ expressivity }));
  expect(travels).toEqual(travels.toSorted((p, q) => p - q));
  expect(travels[4]).toBeGreaterThan(2 * travels[0]);
  expect(await travel({ expressivity: 0, dynamism: { [name]: 1 } })).toBe(travels[4]);

  // With each stretch's level dealt to another stretch, its movement no longer tells the level.
  const random = new Random(5);
  const asked = Array.from({ length: SECONDS / 1.5 }, (_, i) => i % 2);
  const sizes = async (order) => {
    const expressivity = order.flatMap((level, i) => [
      [1.5 * i, level],
      [1.5 * (i + 1), level],
    ]);
    const [values, voice] = [
      read(await direct(model, real, { expressivity })),
      overTime((time) => real.b.audio[Math.round(time * 24_000)]),
    ];
    const size = (all, i) => mean(all.slice(15 * i, 15 * i + 15).map(Math.abs));
    return order.map((_, i) => size(values, i) / size(voice, i));
  };
  expectLearned(asked, await sizes(asked), await sizes(random.shuffle([...asked])));
});

const fidgeting = twoOf((random) => {
  const voice = wander(random);
  return performer({ voice, head: voice, elbow: wander(random) });
});

/** Asks for pieces of a stranger's elbow, each for two seconds of every three. */
async function expectGesturesFollowed(model, least) {
  const [real, other] = unseen(fidgeting);
  const starts = Array.from({ length: SECONDS / 3 }, (_, i) => 3 * i);
  const during = (values) => starts.flatMap((at) => values.slice(at * FPS, (at + 2) * FPS));
  const ask = ({ motion }) =>
    direct(model, real, {
      gestures: starts.map((at) => ({
        at,
        motion: sliceMotion(motion, at * FPS, (at + 2) * FPS),
        parts: ['leftArm'],
      })),
    });
  const [made, shuffled] = [await ask(other.a), await ask(other.b)];
  expectLearned(
    ...[other.a.motion, made, shuffled].map((motion) => during(elbowOf(motion))),
    least,
  );
  // The parts that a gesture leaves free go on following the speech.
  expect(correlation(during(headOf(real.b.motion)), during(headOf(made)))).toBeGreaterThan(0.8);
}

const GESTURE = { ...USUAL.gesture, dropout: 0.2, temporalDrop: { rate: 0.4, run: 6 } };
const gesturing = learn(tinyConfig(['ownSpeech', { gesture: GESTURE }]), fidgeting, { steps: 400 });

test('a gesture is followed as poses', async () => {
  await expectGesturesFollowed(await gesturing, 0.9);
});

test('steering carries a gesture part of the way, and leaves the last steps to the network', async () => {
  const model = await gesturing;
  const steered = tinyModel(['ownSpeech', { gesture: GESTURE }], { steering: 0.55 }).loadState(
    await model.saveState(),
  );
  const [real, other] = unseen(fidgeting);
  const gestures = [{ motion: other.a.motion, at: 0, parts: ['leftArm'] }];
  const error = async (player) => {
    const made = elbowOf(await direct(player, real, { gestures }));
    return mean(elbowOf(other.a.motion).map((asked, i) => Math.abs(asked - made[i])));
  };
  const [free, guided] = [await error(model), await error(steered)];
  expect(guided).toBeLessThan(free);
  expect(guided).toBeGreaterThan(1e-3);
});

test('a gesture is followed as codes, whose codec travels in the checkpoint', async () => {
  const parts = [
    { name: 'arm', joints: [JOINT.left_elbow], stages: 2 },
    { name: 'head', joints: [JOINT.head], stages: 1 },
  ];
  const sizes = {
    ...CODEC_PRESETS.starter,
    parts,
    width: 8,
    dilations: [],
    codeDim: 2,
    codebookSize: 8,
    velocityWeight: 0,
    accelerationWeight: 0,
  };
  const clips = [0, 1, 2].map((seed) =>
    new FeatureWriter(sizes).write(fidgeting(new Random(seed)).a.motion),
  );
  const codec = await trainCodec(
    device,
    sizes,
    { training: clips, heldOut: clips },
    { ...QUICK, steps: 100, frames: 8 },
  );
  const gestureCodes = { ...usualConditions({ codec: sizes }).gestureCodes, dim: 8, dropout: 0.2 };
  const config = tinyConfig(['ownSpeech', { gestureCodes }], { codec: sizes });
  let file;
  const onReport = ({ checkpoint }) => (file = checkpoint);
  await trainFlow(device, config, await examplesOf(config, fidgeting, { codec }), {
    ...QUICK,
    steps: 400,
    onReport,
  });
  await expectGesturesFollowed(FlowModel.load(device, file), 0.8);
});

test('spliced movements teach a pose that the corpus lacks, and the way into it', async () => {
  const config = tinyConfig(['ownSpeech', { gesture: GESTURE }], { splices: 0.6 });
  const still = twoOf((random) => performer({ voice: wander(random) }));
  const corpus = await examplesOf(config, still);
  const gestures = [0, 1, 2].map((seed) =>
    gestureExample(fidgeting(new Random(seed)).a.motion, config),
  );
  const raised = sliceMotion(performer({ elbow: () => 0.8 }).motion, 0, 10);
  const elbowWith = async (more) => {
    const model = await trainFlow(
      device,
      config,
      { ...corpus, ...more },
      { ...TRAINING, steps: 900 },
    );
    return elbowOf(
      await direct(model, unseen(still)[0], { gestures: [{ motion: raised, at: 1 }] }),
    );
  };
  const [taught, untaught] = [await elbowWith({ gestures }), await elbowWith({})];
  expect(Math.abs(mean(taught.slice(10, 20)) - 0.8)).toBeLessThan(0.15);
  expect(taught[9]).toBeGreaterThan(0.3);
  expect(Math.abs(taught[1])).toBeLessThan(0.15);
  expect(Math.abs(mean(untaught.slice(10, 20)))).toBeLessThan(0.15);
});

async function learnAdapter(more, converse) {
  const config = { speechTower: tower.name, speechWidth: 2, hidden: [16], ...more };
  const examples = [];
  for (let seed = 0; seed < 8; seed++)
    examples.push(...(await prepareAdapterExamples(converse(new Random(seed)), config, tower)));
  const corpus = { training: examples.slice(1), heldOut: examples.slice(0, 1) };
  return trainAdapter(device, config, corpus, {
    ...TRAINING,
    steps: 400,
    batch: 64,
    learningRate: 0.03,
  });
}

test.for([1, 4])(
  'an emotion adapter at %d codes a second directs a model from the speech',
  async (rate) => {
    const audible = (random) => {
      const voices = [wander(random, 2), wander(random, 2)];
      const [a, b] = [0, 1].map((who) =>
        performer({
          voice: voices[who],
          elbow: voices[who],
          head: voices[1 - who],
          curves: { arousal: curveOf(voices[who]), valence: curveOf(voices[1 - who]) },
        }),
      );
      return { a, b };
    };
    const adapter = await learnAdapter({ rate, arousal: 12, valence: 12 }, audible);
    const [real, other] = unseen(audible);
    for (const who of ['a', 'b']) {
      const under = async (conversation) => {
        const codes = await adapter.predict(voicesOf(conversation), who, tower);
        expect(codes.arousal).toHaveLength(SECONDS * rate);
        return direct(await emotional, real, directionFrom(codes, adapter.config));
      };
      const [made, shuffled] = [await under(real), await under(other)];
      for (const read of [elbowOf, headOf])
        expectLearned(read(real[who].motion), read(made), read(shuffled));
    }
  },
);

test('a gesture adapter finds rare gestures in the speech, and the model makes them', async () => {
  const SIGNS = { up: 1, down: -1 };
  const naming = twoOf((random) => {
    const gestures = [];
    for (let start = random.integer(4); start < SECONDS - 1; start += 2 + random.integer(4)) {
      gestures.push({ name: random.next() < 0.5 ? 'up' : 'down', start, end: start + 1 });
    }
    const said = (time) =>
      SIGNS[gestures.find(({ start, end }) => start <= time && time < end)?.name] ?? 0;
    return performer({ voice: said, elbow: said, gestures });
  });
  const adapter = await learnAdapter({ rate: 2, gestures: ['up', 'down'] }, naming);
  const vocabulary = Object.fromEntries(
    Object.entries(SIGNS).map(([name, sign]) => [
      name,
      sliceMotion(performer({ elbow: () => 0.9 * sign }).motion, 0, FPS),
    ]),
  );
  const [real, other] = unseen(naming);
  const directionOf = async (conversation) =>
    directionFrom(
      await adapter.predict(voicesOf(conversation), 'b', tower),
      adapter.config,
      vocabulary,
    );
  const [found, misplaced] = [await directionOf(real), await directionOf(other)];
  expect(found.gestures.map(({ at, motion }) => [at, motion])).toEqual(
    real.b.gestures.map(({ start, name }) => [start, vocabulary[name]]),
  );

  const model = await gesturing;
  const asked = (values) =>
    real.b.gestures.flatMap(({ start }) => values.slice(start * FPS, (start + 1) * FPS));
  const error = async (direction) => {
    const made = asked(elbowOf(await direct(model, real, direction)));
    return mean(asked(elbowOf(real.b.motion)).map((sign, i) => Math.abs(0.9 * sign - made[i])));
  };
  expect(await error(found)).toBeLessThan(0.25);
  expect(await error(misplaced)).toBeGreaterThan(0.6);
});
