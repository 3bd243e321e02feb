// Judges a flow checkpoint on speech and gestures that it was not trained on. Prints Markdown tables.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { createDevice, Initializer, Random, scope } from '@dyad/core-tensor';
import { listCorpus, readConversation } from '@dyad/dataset/node';
import {
  animateFlow,
  batchDrawer,
  flowLoss,
  FlowModel,
  GESTURE_NAMES,
  namedGesture,
  prepareFlowExamples,
  type Crop,
  type FlowOptions,
} from '@dyad/flow-dit';
import { sliceMotion, type Motion } from '@dyad/smplx';
import type { Voices } from '@dyad/speech';
import { FLOW_URL } from '@dyad/starter';
import { printHeader, printRow, reportMotion, withError } from './checks.js';
import { accelerationByPhase, dynamisms, following, type Following } from './measure-controls.js';
import { liveliness, mean, soundness } from './measure.js';
import { Clips } from './motion/clips.js';
import { FPS, toMotion } from './motion/pose.js';
import { HELD_OUT_CALLS, UNSEEN_GESTURES } from './sources.js';
import { readCall } from './speech/voices.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: 'string', default: fileURLToPath(FLOW_URL) },
    calls: { type: 'string', default: 'work/calls' },
    voices: { type: 'string', default: 'work/voices' },
    gestures: { type: 'string', default: 'work/gestures' },
    corpus: { type: 'string', default: 'work/varied/held-out' },
    seeds: { type: 'string', default: '3' },
  },
});

const model = FlowModel.load(await createDevice({ kind: 'wasm' }), readFileSync(values.model));
const calls = await Promise.all(HELD_OUT_CALLS.map((name) => readCall(values.calls, name)));
const voices = calls.map(([a, b]): Voices => ({ a: a.samples, b: b.samples }));

/** Both people of each held-out call. */
async function everyone(options: FlowOptions): Promise<Motion[]> {
  const people = [];
  for (const call of voices) people.push(...Object.values(await animateFlow(model, call, options)));
  return people;
}

async function reportExpressivity(): Promise<void> {
  const titles = [
    'Head (deg/s)',
    'Arms (deg/s)',
    'Arm speed, talking',
    'listening',
    'Least clearance',
  ];
  printHeader('Expressivity', ...titles);
  for (const expressivity of [0, 1, 2, 3, 4, 5, 6, 7].map((bucket) => bucket / 7)) {
    const people = await everyone({ a: { expressivity }, b: { expressivity } });
    const rows = people.map((motion, i) => ({
      ...dynamisms(motion),
      ...liveliness(motion, calls.flat()[i].speech),
    }));
    const cells = (['head', 'arms', 'talking', 'listening'] as const).map((key) =>
      mean(rows.map((row) => row[key])).toFixed(1),
    );
    const clearance = Math.min(...people.map((motion) => soundness(motion).handClearance));
    printRow(expressivity.toFixed(2), ...cells, clearance.toFixed(2));
  }
}

async function reportGestures(): Promise<void> {
  const clips = await Clips.open(values.gestures);
  const gestures = GESTURE_NAMES.map((name): [string, Motion] => [name, namedGesture(name)]);
  for (const [name, [from, to]] of Object.entries(UNSEEN_GESTURES)) {
    const [{ poses }] = await clips.read([name], 5);
    gestures.push([name, sliceMotion(toMotion(poses, clips.stance), from * FPS, to * FPS)]);
  }
  // They fall at all places in the cycle of windows.
  const times = [2, 7.4, 12.8, 18.2];
  const openings = voices.map(({ a, b }) => ({
    a: a.subarray(0, 22 * 24_000),
    b: b.subarray(0, 22 * 24_000),
  }));
  const play = async (player: FlowModel, gesture?: Motion): Promise<Motion[]> => {
    const b = { gestures: gesture && times.map((at) => ({ motion: gesture, at })) };
    const takes = [];
    for (const opening of openings) takes.push((await animateFlow(player, opening, { b })).b);
    return takes;
  };
  const unsteered = new FlowModel(new Initializer(model.device, 'blank'), {
    ...model.config,
    steering: 0,
  });
  unsteered.loadState(await model.saveState());
  const unasked = await play(model);
  printHeader(
    'Gesture',
    'Pose error',
    'Keypoint error (m²)',
    'Boundary smoothness',
    'Angle (deg)',
    'Without steering',
    'Not asked',
  );
  for (const [name, gesture] of gestures) {
    const score = (takes: Motion[], key: keyof Following, digits: number): string =>
      mean(
        takes.flatMap((take) =>
          times.map((at) => following(take, gesture, Math.round(at * FPS))[key]),
        ),
      ).toFixed(digits);
    const asked = await play(model, gesture);
    const angles = [asked, await play(unsteered, gesture), unasked].map((takes) =>
      score(takes, 'angle', 1),
    );
    printRow(
      name,
      score(asked, 'poseError', 3),
      score(asked, 'keypointError', 4),
      score(asked, 'smoothness', 2),
      ...angles,
    );
  }
}

async function reportSeams(): Promise<void> {
  const people = [];
  for (let seed = 0; seed < Number(values.seeds); seed++)
    people.push(...(await everyone({ seed })));
  const { seam, rest } = accelerationByPhase(people, model.config);
  printHeader('Acceleration (m/s²)', 'Mean', 'At the worst frame of the cycle');
  printRow('Where windows overlap', mean(seam).toFixed(3), Math.max(...seam).toFixed(3));
  printRow('Elsewhere', mean(rest).toFixed(3), Math.max(...rest).toFixed(3));
}

async function reportLosses(): Promise<void> {
  const examples = [];
  for (const folder of await listCorpus(values.corpus)) {
    examples.push(...(await prepareFlowExamples(await readConversation(folder), model.config)));
  }
  const crops = batchDrawer(model.config, examples)(2000, new Random(0)).filter(
    ({ conditions }) => conditions.partnerBody && !conditions.gesture,
  );
  const lossOf = (crop: Crop): Promise<number> => scope(() => flowLoss(model, [crop]).item());
  const own: number[] = [];
  for (const crop of crops) own.push(await lossOf(crop));
  printHeader(`Loss on ${crops.length} crops`, 'Mean', 'Rise, with its standard error');
  printRow('As composed', mean(own).toFixed(4), '');
  for (const [name, title] of [
    ['partnerBody', "Another crop's partner"],
    ['speech', "Another crop's speech"],
  ]) {
    const losses = [];
    for (const [i, crop] of crops.entries()) {
      const other = crops[(i + 1) % crops.length].conditions[name];
      losses.push(await lossOf({ ...crop, conditions: { ...crop.conditions, [name]: other } }));
    }
    printRow(title, mean(losses).toFixed(4), withError(losses.map((loss, i) => loss - own[i])));
  }
}

const REPORTS: Record<string, () => Promise<void>> = {
  motion: () => reportMotion((call, seed) => animateFlow(model, call, { seed }), values),
  expressivity: reportExpressivity,
  gestures: reportGestures,
  seams: reportSeams,
  losses: reportLosses,
};
for (const name of positionals.length > 0 ? positionals : Object.keys(REPORTS)) {
  await REPORTS[name]();
  console.log();
}
