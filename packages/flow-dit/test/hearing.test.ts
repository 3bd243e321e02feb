import { Initializer, Random } from '@dyad/core-tensor';
import { Adapter, animateFlow, prepareFlowExamples, streamFlow } from '@dyad/flow-dit';
import { expect, test } from 'vitest';
import { device, performer, tinyModel, tower, twoOf, wander } from './planted.js';

const talk = twoOf((random) => performer({ voice: wander(random) }))(new Random(0));
const voices = { a: talk.a.audio, b: talk.b.audio };
const model = tinyModel(['speech', 'speechTokens', 'ownSpeech']);
const adapter = new Adapter(new Initializer(device, 1), {
  speechTower: tower.name,
  speechWidth: 2,
  rate: 2,
  hidden: [],
  arousal: 2,
});

/** A tower that lists its streams, each with the first word that it was told, and fails after `steps`. */
function counting(steps = Infinity) {
  const streams = [];
  const open = ({ words }) => {
    const stream = { told: words?.[0].word, disposed: 0 };
    streams.push(stream);
    return {
      step: (a, b) => (steps-- > 0 ? tower.open().step(a, b) : Promise.reject(new Error('lost'))),
      dispose: () => stream.disposed++,
    };
  };
  return { speech: { ...tower, open }, streams };
}

const says = (word) => ({ words: [{ word, start: 0, end: 1 }] });
const speakers = { a: says('A'), b: says('B') };
const USES = {
  animating: [(speech) => animateFlow(model, voices, { speech, speakers, steps: 1 }), 'AABB'],
  preparing: [
    (speech) =>
      prepareFlowExamples(
        { a: { ...talk.a, ...speakers.a }, b: { ...talk.b, ...speakers.b } },
        model.config,
        { speech },
      ),
    'AABB',
  ],
  adapting: [(speech) => adapter.predict(voices, 'a', speech, speakers.a), 'A'],
};

test.each(Object.keys(USES))(
  '%s opens a stream for each way of hearing, and frees it even on failure',
  async (name) => {
    const [use, told] = USES[name];
    const whole = counting();
    await use(whole.speech);
    expect(whole.streams).toEqual([...told].map((word) => ({ told: word, disposed: 1 })));
    const broken = counting(2);
    await expect(use(broken.speech)).rejects.toThrow('lost');
    expect(new Set(broken.streams.map(({ disposed }) => disposed))).toEqual(new Set([1]));
  },
);

test('a reader who stops early frees the streams too', async () => {
  const { speech, streams } = counting();
  const pieces = streamFlow(model, voices, { speech, steps: 1 });
  await pieces.next();
  expect(streams.map(({ disposed }) => disposed)).toEqual([0, 0, 0, 0]);
  await pieces.return();
  expect(streams.map(({ disposed }) => disposed)).toEqual([1, 1, 1, 1]);
});
