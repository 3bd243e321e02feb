// A toy world in which one thing follows another, and tiny models that are trained in it.
import { createDevice, Initializer, Random } from '@dyad/core-tensor';
import {
  FLOW_PRESETS,
  FlowModel,
  prepareFlowExamples,
  trainFlow,
  usualConditions,
} from '@dyad/flow-dit';
import { axisAngleToQuat, createMotion, JOINT, quatToAxisAngle } from '@dyad/smplx';
import { expect } from 'vitest';

export const FPS = 10;
export const SECONDS = 30;
const FACE = { width: 7, headRotation: 4 };
export const device = await createDevice({ kind: 'wasm' });

/** A voice here is a slow signal, which this tower reads back as a state and as one of 8 tokens. */
export const tower = {
  name: 'toy',
  layers: 2,
  width: 2,
  open: () => ({
    step(a, b) {
      const levels = Float32Array.of(a[960], b[960]);
      const tokens = Int32Array.from(levels, (x) =>
        Math.max(0, Math.min(7, Math.floor(4 * x + 4))),
      );
      return { states: [new Float32Array(2), levels], tokens };
    },
  }),
};

export const USUAL = usualConditions({ speechWidth: 2, codebookSize: 8, faceWidth: FACE.width });
USUAL.speechTokens.dim = USUAL.ownSpeechTokens.dim = 4;

/** `conditions` holds names of usual ones, and objects of others. */
export function tinyConfig(conditions, more = {}) {
  return {
    ...FLOW_PRESETS.starter,
    face: FACE,
    fps: FPS,
    frames: 16,
    overlap: 6,
    layers: 1,
    width: 32,
    heads: 2,
    hidden: 48,
    timeWidth: 8,
    speechTower: tower.name,
    conditions: Object.assign(
      {},
      ...conditions.map((c) => (typeof c === 'string' ? { [c]: USUAL[c] } : c)),
    ),
    dynamism: { smoothing: 0, span: 8 },
    timeShift: 8,
    changeWeight: 0,
    sampling: { steps: 6, guidance: 1, solver: 'euler' },
    // What is followed must have been learned.
    steering: undefined,
    expressivity: undefined,
    ...more,
  };
}

/** Untrained, for what does not depend on learning. */
export const tinyModel = (conditions, more) =>
  new FlowModel(new Initializer(device, 1), tinyConfig(conditions, more));

/** A function of time that wanders between -1 and 1, with a new value every `every` seconds. */
export function wander(random, every = 0.6) {
  const knots = Array.from({ length: Math.ceil(SECONDS / every) + 2 }, () => random.uniform(-1, 1));
  return (time) => {
    const [i, share] = [Math.floor(time / every), (time / every) % 1];
    return knots[i] + ((knots[i + 1] - knots[i]) * (1 - Math.cos(Math.PI * share))) / 2;
  };
}

export const overTime = (signal, seconds = SECONDS) =>
  Array.from({ length: seconds * FPS }, (_, frame) => signal(frame / FPS));
export const curveOf = (signal) => overTime(signal).map((value, frame) => [frame / FPS, value]);
const STILL = () => 0;

/** Someone whose left elbow, head and face values are these functions of time. */
export function performer({ voice = STILL, elbow = STILL, head = STILL, face = [], ...rest }) {
  const motion = createMotion(SECONDS * FPS, FPS);
  motion.face = { width: FACE.width, values: new Float32Array(motion.frames * FACE.width) };
  for (let frame = 0; frame < motion.frames; frame++) {
    const time = frame / FPS;
    axisAngleToQuat(
      motion.rotations,
      (frame * 55 + JOINT.left_elbow) * 4,
      [0, 0.5 * elbow(time) - 0.6, 0],
      0,
    );
    axisAngleToQuat(motion.rotations, (frame * 55 + JOINT.head) * 4, [0.5 * head(time), 0, 0], 0);
    face.forEach((signal, i) => (motion.face.values[frame * FACE.width + i] = signal(time)));
  }
  const audio = new Float32Array(SECONDS * 24_000);
  for (let at = 0; at < audio.length; at += 1920)
    audio.fill(voice((at + 960) / 24_000), at, at + 1920);
  return { motion, audio, ...rest };
}

function angleOf(motion, joint, axis) {
  return Array.from({ length: motion.frames }, (_, frame) => {
    const angles = [0, 0, 0];
    quatToAxisAngle(angles, 0, motion.rotations, (frame * 55 + joint) * 4);
    return 2 * angles[axis];
  });
}

/** What `performer` was given, read back from a motion. */
export const elbowOf = (motion) => angleOf(motion, JOINT.left_elbow, 1).map((angle) => angle + 1.2);
export const headOf = (motion) => angleOf(motion, JOINT.head, 0);
export const faceOf = ({ face }, i) => [...face.values].filter((_, at) => at % face.width === i);
export const voicesOf = ({ a, b }) => ({ a: a.audio, b: b.audio });
export const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

export function correlation(xs, ys) {
  const [p, q] = [xs, ys].map((values) => values.map((value) => value - mean(values)));
  const dot = (u, v) => u.reduce((sum, value, i) => sum + value * v[i], 0);
  return dot(p, q) / Math.sqrt(dot(p, p) * dot(q, q));
}

/** What is made under the true condition follows `planted`, and what is made under another's does not. */
export function expectLearned(planted, made, shuffled, least = 0.8) {
  expect(correlation(made, planted)).toBeGreaterThan(least);
  expect(Math.abs(correlation(shuffled, planted))).toBeLessThan(0.35);
}

export const TRAINING = {
  steps: 250,
  batch: 8,
  learningRate: 0.01,
  seed: 1,
  data: 'a toy world',
  reportEvery: 1000,
};

/** `converse(random)` makes a conversation. Seeds below 100 are for training. */
export async function examplesOf(config, converse, tokenizers = {}) {
  const examples = [];
  for (let seed = 0; seed < 8; seed++) {
    examples.push(
      ...(await prepareFlowExamples(converse(new Random(seed)), config, {
        speech: tower,
        ...tokenizers,
      })),
    );
  }
  return { training: examples.slice(1), heldOut: examples.slice(0, 1), ...tokenizers };
}

export async function learn(config, converse, options = {}) {
  return trainFlow(device, config, await examplesOf(config, converse), { ...TRAINING, ...options });
}

/** A conversation that training never saw, and another from which to take a shuffled condition. */
export const unseen = (converse) => [100, 101].map((seed) => converse(new Random(seed)));
/** A conversation of two people who are made alike and apart. */
export const twoOf = (person) => (random) => ({ a: person(random), b: person(random) });

// Time goes by the crop, and half of the usual batch learns a correlation with room to spare.
export const QUICK = { ...TRAINING, batch: 4 };
export const learnQuickly = (config, converse, more) =>
  learn(config, converse, { ...QUICK, ...more });
