// One DyaPlex frame for an agent: the partner's tokens in one pass, then a step for each code drawn.
// The first frame is the one that fills the window, and what it leaves in the last block's cache,
// which depends on every token and layer before, is compared.
import { Initializer, scope, type Device } from '@dyad/core-tensor';
import { DyaPlex, MotionStream, TokenLayout, WITHHELD, type DyaPlexConfig } from '@dyad/dyaplex';
import { FRAME_SAMPLES, type SpeechTower } from '@dyad/speech';
import type { Job } from '../harness/job.js';
import type { Scale } from '../harness/settings.js';
import type { Data, Stage, State, Step, Workload } from '../peers/workload.js';
import { causalBias, floats, headsFirst, ints, range, swapAxes, type Floats } from './data.js';
import type { Row } from './row.js';
import { flatConfig, listen, passTower, STACKED, towerWeights } from './tower.js';
import { inLayouts, Layers, rotationData, type Layout, type Weights } from './weights.js';

interface Scene {
  config: DyaPlexConfig;
  layout: TokenLayout;
  half: boolean;
  /** The frame's number. */
  frame: number;
  weights: Weights;
  /** Each block's keys and values [1, length, width] so far, and this frame's speech. */
  motion: Floats[];
  heard: Floats[];
  speech: Floats;
}

const lastFrameIn = (window: number, { stepLength }: TokenLayout): number =>
  Math.floor(window / stepLength) - 1;

/**
 * Makes one code of each draw all but certain, by giving it the last token's embedding as its row of
 * the head. Sampling and the peers' argmax then draw alike, in any precision.
 */
function plantCodes({ arrays }: Weights, { slots, drawn, tags }: TokenLayout): void {
  const [embedding, head] = [arrays['embedding.weight'], arrays['head.weight']];
  const width = head.shape[1];
  let last = tags[1];
  for (const slot of drawn) {
    const token = slots[slot].band[0] + 7 * (slot + 1);
    head.values.set(embedding.values.subarray(last * width, (last + 1) * width), token * width);
    last = token;
  }
}

function makeScene(config: DyaPlexConfig, half: boolean): Scene {
  const { heads, crossHeads, headDim, motionWindow, speechWidth } = config.tower;
  const layout = new TokenLayout(config);
  const frame = lastFrameIn(motionWindow, layout);
  const weights = towerWeights(config);
  plantCodes(weights, layout);
  // Large keys make attention choosy, so that it is more than an average of noise.
  const memory = (length: number, width: number): Floats[] =>
    [3, 1].map((deviation) => ({ ...weights.noise([1, length, width], deviation), half }));
  const motion = memory(frame * layout.stepLength, heads * headDim);
  const heard = memory(frame, crossHeads * headDim);
  const speech = weights.noise([1, 1, speechWidth]);
  return { config, layout, half, frame, weights, motion, heard, speech };
}

function ours(device: Device, scene: Scene): Job {
  const { config, layout, weights, frame } = scene;
  const { blocks, heads, headDim, speechTower: name, speechWidth: width } = config.tower;
  const model = new DyaPlex(new Initializer(device, 'blank'), config);
  const { tower, codec } = model;
  weights.writeTo(tower);
  const matrices = Object.values(codec.state()).filter(({ shape }) => shape.length > 1);
  const { values } = weights.noise([Math.max(...matrices.map(({ size }) => size))], 0.02);
  for (const matrix of matrices) matrix.write(values.subarray(0, matrix.size));
  tower.pack(scene.half ? 'f16' : 'f32');
  device.trim();

  // The stream gets caches that are already full, and starts at their next frame.
  const caches = tower.createCaches();
  tower.createCaches = () => caches;
  for (const kind of ['motion', 'speech'] as const) {
    scope(() => {
      const past = kind === 'motion' ? scene.motion : scene.heard;
      const [k, v] = past.map(({ values, shape }) => device.tensor(values, shape));
      for (const block of caches) block[kind]?.append(k, v, device.arange(k.shape[1]));
    });
  }
  const states = Array<Float32Array>(blocks).fill(scene.speech.values);
  const step = (): { states: Float32Array[] } => ({ states });
  const speech: SpeechTower = { name, width, layers: blocks, open: () => ({ step }) };
  const stream = new MotionStream(model, { mode: 'agent', speech });
  stream['decoder']['frame'].write([frame]);

  const voice = new Float32Array(FRAME_SAMPLES);
  return {
    run: () => stream.step({ a: voice, b: voice }),
    finish: async () => {},
    async read() {
      // A window of one token gives back that token's value.
      const stored = await scope(() => {
        const queries = device.zeros([1, layout.stepLength, heads * headDim]);
        const queryPositions = device.arange(layout.stepLength, frame * layout.stepLength);
        return caches[blocks - 1].motion
          ?.attend(queries, { heads, queryPositions, window: 1 })
          .read();
      });
      return { [`values.${blocks - 1}`]: stored as Float32Array };
    },
    dispose() {
      stream.dispose();
      model.dispose();
      device.trim();
    },
  };
}

function peerData(scene: Scene, matrices: Layout): Record<string, Data> {
  const { config, layout, half, frame, weights } = scene;
  const { blocks, width, heads, crossHeads, headDim, motionWindow } = config.tower;
  const head = weights.arrays['head.weight'].values;
  for (const [start, end] of layout.slots.map(({ band }) => band)) {
    const values = head.subarray(start * width, end * width);
    weights.matrix(`head.${start}`, { shape: [end - start, width], values });
  }
  const [keys, values] = scene.motion.map((past) => {
    const padded = new Float32Array(motionWindow * heads * headDim);
    padded.set(past.values);
    return headsFirst({ shape: past.shape.with(1, motionWindow), values: padded, half }, heads);
  });
  const [heardKeys, heardValues] = scene.heard.map((past) => headsFirst(past, crossHeads));
  const ofBlock = Object.entries({ keys, values, heardKeys, heardValues, speech: scene.speech });
  return {
    ...weights.forPeers(matrices, STACKED, half),
    ...rotationData('cache', range(motionWindow), headDim),
    ...rotationData('frames', [frame], headDim),
    ...Object.fromEntries(
      range(blocks).flatMap((l) => ofBlock.map(([name, data]) => [`${name}.${l}`, data])),
    ),
  };
}

function peerStages({ tower }: DyaPlexConfig, matrices: Layout) {
  const hear: Stage = (ops, state) => {
    const made: State = {};
    for (const l of range(tower.blocks)) {
      const [k, v] = listen(new Layers(ops, state, matrices), tower, state[`speech.${l}`], l);
      made[`speechKeys.${l}`] = ops.concat([state[`heardKeys.${l}`], k], 2);
      made[`speechValues.${l}`] = ops.concat([state[`heardValues.${l}`], v], 2);
    }
    return made;
  };

  /** Passes the tokens under these names: the one last `drawn`, those `known` to the host, or both. */
  const pass =
    (sources: string[]): Stage =>
    (ops, state) => {
      const layers = new Layers(ops, state, matrices);
      const { last, length, bias } = state;
      const [rotation, table] = [layers.rotation('tokens'), layers.rotation('cache')];
      const parts = sources.map((name) => ops.take(layers.weight('embedding'), state[name]));
      const x = parts.length > 1 ? ops.concat(parts, 1) : parts[0];
      const made: State = {};
      const states = passTower(layers, tower, x, {
        motion(qkv, l) {
          const cache = { keys: state[`keys.${l}`], values: state[`values.${l}`] };
          const next = ops.decode(qkv, cache, { last, length, bias, rotation, table });
          [made[`keys.${l}`], made[`values.${l}`]] = [next.keys, next.values];
          return next.output;
        },
        speech: (q, l) => ops.attend(q, state[`speechKeys.${l}`], state[`speechValues.${l}`]),
      });
      const count = x.shape[1];
      return { ...made, hidden: count > 1 ? ops.slice(states, 1, count - 1, count) : states };
    };

  const draw =
    (bandStart: number): Stage =>
    (ops, state) => {
      const logits = new Layers(ops, state, matrices).linear(`head.${bandStart}`, state.hidden);
      return { drawn: ops.add(ops.argmax(logits), bandStart) };
    };
  return { hear, pass, draw };
}

function peerSteps({ config, layout, frame }: Scene, matrices: Layout): Step[] {
  const { motionWindow, headDim } = config.tower;
  const { slots, stepLength, tags } = layout;
  const { hear, pass, draw } = peerStages(config, matrices);
  const steps: Step[] = [{ stage: hear }];
  const stages = new Map<string, Stage>();
  const addStep = (key: string, stage: Stage, given?: Step['given']): void => {
    if (!stages.has(key)) stages.set(key, stage);
    steps.push({ stage: stages.get(key) ?? stage, given });
  };

  let known = [tags[0], ...slots.map((_, slot) => layout.token(0, slot, WITHHELD)), tags[1]];
  let place = 0;
  const passWaiting = (): void => {
    const sources = [...(place > 0 ? ['drawn'] : []), ...(known.length ? ['known'] : [])];
    const places = range(known.length + Number(place > 0), place);
    const positions = places.map((place) => frame * stepLength + place);
    const length = positions[positions.length - 1] + 1;
    const seen = causalBias(places.length, length).values;
    addStep(`${sources} ${places.length}`, pass(sources), {
      ...(known.length > 0 && { known: ints(known, [1, known.length]) }),
      places: ints(places),
      last: ints([length - 1]),
      length: ints([length]),
      bias: floats([places.length, motionWindow], (i) => {
        const [token, key] = [Math.floor(i / motionWindow), i % motionWindow];
        return key < length ? seen[token * length + key] : -1e4;
      }),
      ...rotationData('tokens', positions, headDim),
      ...rotationData('times', Array<number>(places.length).fill(frame), headDim),
    });
    [known, place] = [[], place + places.length];
  };
  for (const { band, fixed } of slots) {
    if (fixed) known.push(band[0]);
    else {
      passWaiting();
      addStep(`draw ${band[0]}`, draw(band[0]));
    }
  }
  passWaiting();
  return steps;
}

function workload(scene: Scene, matrices: Layout): Workload {
  const { blocks, heads, headDim } = scene.config.tower;
  const frameSize = scene.layout.stepLength * heads * headDim;
  return {
    data: peerData(scene, matrices),
    steps: peerSteps(scene, matrices),
    results: [`values.${blocks - 1}`],
    arrange: (cache) =>
      swapAxes(cache, heads, cache.length / heads / headDim).slice(
        scene.frame * frameSize,
        (scene.frame + 1) * frameSize,
      ),
  };
}

export function frameRow(scale: Scale): Row {
  const { size } = scale;
  const config = flatConfig(size);
  const { blocks, width, heads, crossHeads, headDim, hidden, motionWindow } = config.tower;
  const { speechWidth, speechWindow } = config.tower;
  const half = size === 'paper';
  const [inner, crossInner] = [heads * headDim, crossHeads * headDim];
  const weights = width * (4 * inner + 2 * crossInner + 3 * hidden);
  const cached = 2 * (motionWindow * inner + speechWindow * crossInner);
  const passes = new TokenLayout(config).drawn.length + 1;
  const valueBytes = half ? 2 : 4;
  return {
    kind: 'frame',
    title: `DyaPlex frame, ${size}: ${blocks} blocks of ${width}, ${motionWindow} tokens of context, ${half ? 'f16' : 'f32'}`,
    calls: 1,
    bytes: valueBytes * blocks * (passes * (weights + cached) + 2 * speechWidth * crossInner),
    memory: 4 * blocks * (weights + cached),
    tolerance: half ? 2e-2 : 1e-3,
    note: "Ours is a stream's whole step. The peers run only the tower, with no codec, and take the likeliest code.",
    ours: async (device) => ours(device, makeScene(config, half)),
    forms: inLayouts(scale, 'one', (matrices) => workload(makeScene(config, half), matrices)),
  };
}
