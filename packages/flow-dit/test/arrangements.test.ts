// Each way of conditioning and of arranging models learns a planted dependence, and loses it under a shuffle.
import { animateFlow, trainFlow } from '@dyad/flow-dit';
import { expect, test } from 'vitest';
import {
  correlation,
  device,
  elbowOf,
  examplesOf,
  expectLearned,
  faceOf,
  FPS,
  headOf,
  performer,
  tinyConfig,
  tower,
  twoOf,
  unseen,
  USUAL,
  voicesOf,
  wander,
  learnQuickly,
  QUICK,
} from './planted.js';

const play = (models, conversation, options = {}) =>
  animateFlow(models, voicesOf(conversation), { speech: tower, fps: FPS, ...options });

/** The elbow follows one's own voice, and the head the partner's. */
function listening(random) {
  const voices = [wander(random), wander(random)];
  const [a, b] = [0, 1].map((who) =>
    performer({ voice: voices[who], elbow: voices[who], head: voices[1 - who] }),
  );
  return { a, b };
}

const attended = { speech: { ...USUAL.speech, attended: true } };

test.for([
  ["a tower's states", ['speech'], {}],
  ['tokens through one table', ['speechTokens'], {}],
  ['windowed self-attention', ['speech'], { selfReach: 2 }],
  ['cross-attention', [attended], {}],
  ['windowed cross-attention', [attended], { crossReach: 1 }],
])('dyadic speech, with %s, moves both people by both voices', async ([, conditions, more]) => {
  const model = await learnQuickly(tinyConfig(conditions, more), listening);
  const [real, other] = unseen(listening);
  const [made, shuffled] = [await play(model, real), await play(model, other)];
  for (const who of ['a', 'b']) {
    for (const read of [elbowOf, headOf])
      expectLearned(read(real[who].motion), read(made[who]), read(shuffled[who]));
  }
});

test.for(['ownSpeech', 'ownSpeechTokens'])(
  'monadic speech, as %s, hears one voice alone',
  async (name) => {
    const model = await learnQuickly(tinyConfig([name]), listening);
    const [real, other] = unseen(listening);
    const { b } = await play(model, real);
    expectLearned(elbowOf(real.b.motion), elbowOf(b), elbowOf((await play(model, other)).b));
    expect((await play(model, { a: other.a, b: real.b })).b).toEqual(b);
  },
);

test.for([
  ['partnerBody', (motion) => elbowOf(motion)],
  ['partnerFace', (motion) => faceOf(motion, 0)],
])('an audiovisual model follows %s, real or generated', async ([name, read]) => {
  const watching = (random) => {
    const moves = [wander(random), wander(random)];
    const [a, b] = [0, 1].map((who) =>
      performer({ elbow: moves[who], face: [moves[who]], head: moves[1 - who] }),
    );
    return { a, b };
  };
  const model = await learnQuickly(
    tinyConfig(['speech', name], { generates: ['face', 'body'] }),
    watching,
    { steps: 400 },
  );
  const [real, other] = unseen(watching);
  const beside = async ({ a }) => headOf((await play(model, real, { partner: a.motion })).b);
  expectLearned(read(real.a.motion), await beside(real), await beside(other));
  const { a, b } = await play(model, real);
  expect(correlation(read(a), headOf(b))).toBeGreaterThan(0.7);
});

/** Face and body share two movements that no voice reveals. One is the head's rotation. */
const aligned = twoOf((random) => {
  const [voice, head, elbow] = [wander(random), wander(random), wander(random)];
  return performer({
    voice,
    head,
    elbow,
    face: Object.assign([], { 0: elbow, 1: voice, 4: head }),
  });
});

/** Two cascades begin with the same stage. */
const trained = {};
const learnStage = ([generates, ...more]) =>
  (trained[`${generates} from ${more}`] ??= learnQuickly(
    tinyConfig(['speech', ...more], { generates }),
    aligned,
    { steps: 400 },
  ));

test.for([
  ['a joint model', [[['face', 'body']]], true],
  ['Face2Body on the full code', [[['face']], [['body'], 'face']], true],
  ["Face2Body on the head's rotation", [[['face']], [['body'], 'headRotation']], false],
  ['Body2Face', [[['body']], [['face'], 'body']], true],
])('%s keeps face and body together', async ([, stages, sharesElbow]) => {
  const models = [];
  for (const stage of stages) models.push(await learnStage(stage));
  const [real, other] = unseen(aligned);
  const [made, shuffled] = [
    (await play(models, real)).b,
    (await play(models, other, { seed: 1 })).b,
  ];
  expectLearned(faceOf(real.b.motion, 1), faceOf(made, 1), faceOf(shuffled, 1));
  expectLearned(faceOf(made, 4), headOf(made), headOf(shuffled));
  if (sharesElbow) expectLearned(faceOf(made, 0), elbowOf(made), elbowOf(shuffled));
  else expect(Math.abs(correlation(faceOf(made, 0), elbowOf(made)))).toBeLessThan(0.35);
});

test('a second stage with weights follows the people who are rewarded', async () => {
  const contrary = (random) => {
    const [one, two] = [wander(random), wander(random)];
    return {
      a: performer({ voice: one, elbow: (time) => -one(time) }),
      b: performer({ voice: two, elbow: two }),
    };
  };
  const config = tinyConfig(['ownSpeech']);
  const corpus = await examplesOf(config, contrary);
  const first = await trainFlow(device, config, corpus, QUICK);
  const before = await first.saveState();
  const [real] = unseen(contrary);
  const fit = async (model) =>
    correlation(elbowOf(real.b.motion), elbowOf((await play(model, real)).b));
  for (const [sign, rewarded] of [
    [1, 0],
    [-1, 1],
  ]) {
    // Training's examples are B's and A's in turn.
    const training = corpus.training.map((example, i) => ({
      ...example,
      weight: i % 2 === rewarded ? 3 : 0.03,
    }));
    const second = await trainFlow(
      device,
      first,
      { ...corpus, training },
      { ...QUICK, steps: 120 },
    );
    expect(sign * (await fit(second))).toBeGreaterThan(0.8);
  }
  expect(Math.abs(await fit(first))).toBeLessThan(0.5);
  expect(await first.saveState()).toEqual(before);
});
