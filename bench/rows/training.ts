// One training step of the starter's motion tower: the loss, its gradients, clipping and AdamW.
import { createOptimiser, Initializer, Random, type Device } from '@dyad/core-tensor';
import { DyaPlex, teacherForce, TokenLayout, type Passage } from '@dyad/dyaplex';
import { takeStep } from '../../packages/core-tensor/src/training/step.js';
import { Unsupported, type Job } from '../harness/job.js';
import { isSoftware, type Scale } from '../harness/settings.js';
import { ArrayOps } from '../peers/array-ops.js';
import type { Value } from '../peers/ops.js';
import type { Data, Stage, State, Workload } from '../peers/workload.js';
import { causalBias, floats, ints, noiseSource, range, type Floats } from './data.js';
import type { Row } from './row.js';
import { flatConfig, listen, passTower, STACKED, towerWeights } from './tower.js';
import { inLayouts, Layers, rotationData, type Layout } from './weights.js';

const CONFIG = flatConfig('starter');
const TOKENS = new TokenLayout(CONFIG);
const [LEARNING_RATE, WEIGHT_DECAY, BETAS, ADAM_EPSILON] = [1e-3, 0.1, [0.9, 0.95], 1e-8];
/** Its update is compared: the last that the backward pass reaches. */
const WATCHED = 'embedding.weight';

function makePassages(batch: number, frames: number): Passage[] {
  const [random, noise] = [new Random(3), noiseSource()];
  const draw = (length: number, end: number): Int32Array =>
    Int32Array.from({ length }, () => random.integer(end));
  return range(batch).map(() => ({
    frames,
    codes: draw(2 * frames * TOKENS.slots.length, CONFIG.codec.codebookSize),
    speech: noise([frames, CONFIG.tower.speechWidth]).values,
    talking: draw(2 * frames, 2),
  }));
}

function ours(device: Device, passages: Passage[]): Job {
  const weights = towerWeights(CONFIG);
  const model = new DyaPlex(new Initializer(device, 'blank'), CONFIG);
  weights.writeTo(model.tower);
  const parameters = model.tower.parameters();
  const optimiser = createOptimiser(parameters, WEIGHT_DECAY);
  const loss = () => teacherForce(model, passages).loss;
  const task = {
    kind: 'dyaplex',
    config: CONFIG,
    model,
    parameters,
    weightDecay: WEIGHT_DECAY,
    loss,
  };
  let latest = { loss: NaN, gradientNorm: NaN };
  return {
    async run() {
      latest = await takeStep(task, optimiser, new Random(0), { learningRate: LEARNING_RATE });
    },
    finish: async () => {},
    async read() {
      const before = weights.arrays[WATCHED].values;
      return {
        loss: Float32Array.of(latest.loss),
        norm: Float32Array.of(latest.gradientNorm),
        update: (await parameters[WATCHED].read<Float32Array>()).map((x, i) => x - before[i]),
      };
    },
    dispose() {
      optimiser.dispose();
      model.dispose();
      device.trim();
    },
  };
}

/** A batch with all of its masks and targets, which the peers are given ready on the device. */
function peerBatch(passages: Passage[]): Record<string, Data> {
  const { motionWindow, speechWindow, speechWidth, headDim } = CONFIG.tower;
  const { slots, stepLength, turnLength, tags } = TOKENS;
  const [batch, { frames }, vocabulary] = [passages.length, passages[0], tags[0]];
  const length = frames * stepLength;
  const tokens = passages.flatMap(({ codes }) => [...TOKENS.interleave(codes)]);
  const talking = passages.flatMap((passage) => [...passage.talking]);
  const isCode = (index: number): boolean => tokens[index] < tags[0];
  const share = 1 / tokens.filter((_, index) => isCode(index)).length;
  const frameOf = range(length).map((position) => Math.floor(position / stepLength));
  const hearing = causalBias(frames, frames, speechWindow).values;
  const byRow = (shape: number[], value: (row: number, column: number) => number): Floats => {
    const columns = shape[shape.length - 1];
    return floats(shape, (i) => value(Math.floor(i / columns), i % columns));
  };
  return {
    tokens: ints(tokens, [batch, length]),
    places: ints(range(length).map((position) => position % stepLength)),
    speech: {
      shape: [batch, frames, speechWidth],
      values: Float32Array.from(passages.flatMap(({ speech }) => [...speech])),
    },
    ...rotationData('tokens', range(length), headDim),
    ...rotationData('times', frameOf, headDim),
    ...rotationData('frames', range(frames), headDim),
    motionBias: causalBias(length, length, motionWindow),
    speechBias: byRow([length, frames], (row, frame) => hearing[frameOf[row] * frames + frame]),
    bandBias: byRow([length, vocabulary], (row, token) => {
      const [start, end] = (slots[row % turnLength] ?? slots[0]).band;
      return token >= start && token < end ? 0 : -1e4;
    }),
    targets: byRow([batch, length, vocabulary], (row, token) =>
      tokens[row + 1] === token ? -share : 0,
    ),
    talking: floats([batch, length, 1], (row) => talking[Math.floor(row / turnLength)]),
    voiceWeights: floats([batch, length, 1], (row) =>
      isCode(row) ? share * CONFIG.tower.voiceWeight : 0,
    ),
  };
}

function peerLoss(ops: ArrayOps, state: State, matrices: Layout): Value {
  const { tower } = CONFIG;
  const layers = new Layers(ops, state, matrices);
  const hidden = passTower(layers, tower, ops.take(layers.weight('embedding'), state.tokens), {
    motion(qkv) {
      const [q, k, v] = ops.split(qkv, 3);
      const [queries, keys] = [q, k].map((x) => ops.rope(x, layers.rotation('tokens')));
      const apart = (x: Value): Value => ops.splitHeads(x, tower.heads);
      return ops.attend(queries, apart(keys), apart(v), state.motionBias);
    },
    speech(queries, l) {
      const [keys, values] = listen(layers, tower, state.speech, l);
      return ops.attend(queries, keys, values, state.speechBias);
    },
  });
  const logits = ops.add(layers.linear('head', hidden), state.bandBias);
  const entropy = ops.sum(ops.mul(ops.logSoftmax(logits), state.targets));
  const voice = layers.linear('voice', hidden);
  const voiceLosses = ops.sub(ops.softplus(voice), ops.mul(voice, state.talking));
  return ops.add(entropy, ops.sum(ops.mul(voiceLosses, state.voiceWeights)));
}

/** The first step of AdamW. */
function peerStep(names: string[], matrices: Layout): Stage {
  return (ops, state) => {
    if (!(ops instanceof ArrayOps)) throw new Unsupported('it takes no gradients');
    const { value, grads } = ops.gradients(
      (parameters) => {
        const named = Object.fromEntries(names.map((name, i) => [name, parameters[i]]));
        return peerLoss(ops, { ...state, ...named }, matrices);
      },
      names.map((name) => state[name]),
    );
    const squares = grads.map((g) => ops.sum(ops.mul(g, g))).reduce((a, b) => ops.add(a, b));
    const clip = ops.minimum(ops.rsqrt(squares), 1);
    const made: State = { loss: value, norm: ops.sqrt(squares) };
    names.forEach((name, i) => {
      const g = ops.mul(grads[i], clip);
      const [mean, variance] = [g, ops.mul(g, g)].map((goal, order) => {
        const [key, beta] = [`${name}.moment${order}`, BETAS[order]];
        return (made[key] = ops.add(ops.mul(state[key], beta), ops.mul(goal, 1 - beta)));
      });
      const deviation = ops.add(ops.sqrt(ops.mul(variance, 1 / (1 - BETAS[1]))), ADAM_EPSILON);
      const change = ops.mul(ops.div(mean, deviation), LEARNING_RATE / (1 - BETAS[0]));
      const decays = state[name].shape.length > 1;
      const kept = decays ? ops.mul(state[name], 1 - LEARNING_RATE * WEIGHT_DECAY) : state[name];
      made[name] = ops.sub(kept, change);
    });
    return { ...made, update: ops.sub(made[WATCHED], state[WATCHED]) };
  };
}

function workload(passages: Passage[], matrices: Layout): Workload {
  const parameters = towerWeights(CONFIG).forPeers(matrices, STACKED);
  const moments = Object.entries(parameters).flatMap(([name, { shape }]) =>
    [0, 1].map((order) => [`${name}.moment${order}`, floats(shape, () => 0)]),
  );
  return {
    data: { ...parameters, ...Object.fromEntries(moments), ...peerBatch(passages) },
    steps: [{ stage: peerStep(Object.keys(parameters), matrices) }],
    results: ['loss', 'norm', 'update'],
  };
}

export function trainingRow(scale: Scale): Row {
  // The batch of `dyad train dyaplex`, or as much of it as the peers do in seconds.
  const [batch, frames] = isSoftware(scale) ? [1, 4] : [scale.hardware ? 8 : 2, 24];
  const { blocks, width } = CONFIG.tower;
  return {
    kind: 'training',
    title: `training step, starter DyaPlex: ${blocks} blocks of ${width}, ${batch} x ${frames * TOKENS.stepLength} tokens`,
    calls: 1,
    tolerance: 1e-2,
    ours: async (device) => ours(device, makePassages(batch, frames)),
    forms: inLayouts(scale, 'many', (matrices) => workload(makePassages(batch, frames), matrices)),
  };
}
