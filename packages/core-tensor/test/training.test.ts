import { readFileSync } from 'node:fs';
import {
  add,
  createDevice,
  cropDrawer,
  decodeCheckpoint,
  encodeCheckpoint,
} from '@dyad/core-tensor';
import { Initializer, Linear, mul, Random, rateFactor, readProgress } from '@dyad/core-tensor';
import { sqrt, squaredError, sum, train } from '@dyad/core-tensor';
import { expectClose } from '@dyad/testing';
import { expect, test } from 'vitest';

const device = await createDevice({ kind: 'wasm' });
const OPTIONS = { steps: 20, learningRate: 0.1, seed: 0, data: 'test', reportEvery: 2 };

/** Fits y = x₀ − 2x₁. `change` may replace parts of the task. */
async function fit(options = {}, change = () => ({}), reports = []) {
  const model = new Linear(new Initializer(device, 0), 2, 1);
  const lossAt = (slope) => (random) => {
    const x = Array.from({ length: 8 }, () => random.normal());
    const y = [0, 2, 4, 6].map((i) => x[i] + slope * x[i + 1]);
    return squaredError(model.forward(device.tensor(x, [4, 2])), device.tensor(y, [4, 1]));
  };
  const parameters = model.parameters();
  const task = { kind: 'line', config: {}, model, parameters, weightDecay: 0.1, loss: lossAt(-2) };
  await train(
    { ...task, ...change(model, lossAt) },
    { ...OPTIONS, ...options, onReport: (report) => void reports.push(report) },
  );
  return { reports, weights: await model.saveState() };
}

/** The held-out slope is passed on the way to the training one. */
const overfitting = (_, lossAt) => ({ heldOutLoss: lossAt(-0.5) });

test('schedules follow their formulas', () => {
  const rates = (schedule) =>
    [0, 4, 9, 10, 35, 60, 88, 109].map((step) => rateFactor(step, 110, { schedule, warmup: 10 }));
  expectClose(rates('constant'), [0.1, 0.5, 1, 1, 1, 1, 1, 1], 1e-12);
  expectClose(rates('linear'), [0.1, 0.5, 1, 1, 0.75, 0.5, 0.22, 0.01], 1e-12);
  expectClose(rates('cosine'), [0.1, 0.5, 1, 1, 0.853553, 0.5, 0.114743, 0.000247], 1e-6);
  expectClose(rates('trapezoid'), [0.1, 0.5, 1, 1, 1, 1, 0.5, 1 / 44], 1e-12);
});

test("the schedule reaches the optimiser: Adam's first step is as long as the rate", async () => {
  const before = await new Linear(new Initializer(device, 0), 2, 1).saveState();
  const { reports } = await fit({ schedule: 'linear', warmup: 4, reportEvery: 1 });
  const [bias] = decodeCheckpoint(reports[0].checkpoint).tensors.bias.data;
  expectClose(
    [Math.abs(bias - before.bias.data[0]), reports[0].learningRate],
    [0.025, 0.025],
    1e-6,
  );
  expect(reports[12].learningRate).toBeCloseTo(0.05);
});

test('crops come from every place that holds one, equally often', () => {
  const [draw, random] = [cropDrawer([1, 4, 0, 2, 3, 5, 2], 3), new Random(1)];
  const counts = {};
  for (let i = 0; i < 6000; i++) {
    const { index, start } = draw(random);
    counts[`${index}:${start}`] = (counts[`${index}:${start}`] ?? 0) + 1;
  }
  expect(Object.keys(counts).sort()).toEqual(['1:0', '1:1', '4:0', '5:0', '5:1', '5:2']);
  expectClose(Object.values(counts), Array(6).fill(1000), 0.1);
});

test('"best" keeps the weights of the lowest held-out loss, and "last" the last', async () => {
  const last = await fit({ keep: 'last' }, overfitting);
  const best = await fit({ keep: 'best' }, overfitting);
  const losses = last.reports.map(({ heldOutLoss }) => heldOutLoss);
  const lowest = losses.indexOf(Math.min(...losses));
  expect(lowest).toBeGreaterThan(0);
  expect(lowest).toBeLessThan(8);
  expect(best.reports[9].checkpoint).toEqual(last.reports[lowest].checkpoint);
  expect(best.reports[9].log.findLastIndex(({ kept }) => kept)).toBe(lowest);
  expect(best.weights).toEqual(decodeCheckpoint(last.reports[lowest].checkpoint).tensors);
  expect(last.weights).toEqual(decodeCheckpoint(last.reports[9].checkpoint).tensors);
});

test('from any report, a resumed run ends with the same state, log and best weights', async () => {
  const options = { keep: 'best', schedule: 'cosine' };
  const straight = await fit(options, overfitting);
  for (const [i, { state, log, checkpoint, step }] of straight.reports.entries()) {
    expect(readProgress(state, 'line')).toEqual({ step, steps: 20, log, checkpoint });
    const resumed = await fit({ ...options, resume: state }, overfitting);
    expect(resumed).toEqual({ ...straight, reports: straight.reports.slice(i + 1) });
  }
});

test('a resume with anything changed is refused by name, but for its length, reports and memory options', async () => {
  const began = { batch: 4, frames: 3, inputs: { corpus: 'abc' } };
  const resume = (await fit(began)).reports[1].state;
  const refusals = [
    [{ seed: 1 }, 'seed was 0 and is now 1'],
    [{ batch: 8 }, 'batch was 4 and is now 8'],
    [{ frames: 4 }, 'frames was 3'],
    [{ learningRate: 0.2 }, 'learning-rate was 0.1'],
    [{ schedule: 'cosine' }, 'schedule was "trapezoid" and is now "cosine"'],
    [{ warmup: 3 }, 'warmup was not given and is now 3'],
    [{ heldOutBatches: 1 }, 'held-out-batches was 4'],
    [{ keep: 'best' }, 'keep was "last"'],
    [{ steps: 3 }, 'already run 4 steps'],
    [{ inputs: { corpus: 'abd' } }, 'another corpus'],
    [{ inputs: { corpus: 'abc', codec: 'x' } }, 'another codec'],
  ];
  for (const [change, message] of refusals)
    await expect(fit({ ...began, resume, ...change })).rejects.toThrow(message);
  await expect(fit({ ...began, resume }, () => ({ config: { width: 2 } }))).rejects.toThrow(
    'another configuration: width was not given and is now 2',
  );
  const longer = await fit({ ...began, resume, steps: 22, microBatch: 1, recompute: true });
  expect(longer.reports.at(-1).log).toHaveLength(11);
  const shorter = await fit({ ...began, resume, steps: 10, reportEvery: 3 });
  expect(shorter.reports.at(-1).log.map(({ step }) => step)).toEqual([2, 4, 6, 9, 10]);
  const slower = await fit({ ...began, resume, learningRate: 0.01, changeRate: true });
  expect(slower.reports[0].log.map(({ learningRate }) => learningRate)).toEqual([0.1, 0.1, 0.01]);
});

test.each([
  [150e6, 'take 2.2 GiB, and must stay under 2; keep the last weights'],
  [200e6, 'take 3.0 GiB, and must stay under 2; train a smaller model'],
])('a model of %d parameters is refused before its first step', async (size, message) => {
  const parameters = { weight: { size } };
  const huge = () => ({ parameters, model: { state: () => parameters } });
  await expect(fit({ keep: 'best' }, huge)).rejects.toThrow(message);
});

test('a state from before logs were kept resumes to the weights that its own version reached', async () => {
  const resume = readFileSync(new URL('fixtures/state-without-log.safetensors', import.meta.url));
  const { reports, weights } = await fit({ resume, reportEvery: 10 });
  expect(reports[0].log.map(({ step }) => step)).toEqual([20]);
  expectClose(
    [...weights.weight.data, ...weights.bias.data],
    [0.9677934, -1.2285074, -0.0744],
    1e-6,
  );
});

test.each([
  ['loss', 'loss', (loss) => mul(loss, NaN), 6, 'The loss is not finite at step 6'],
  // The root of zero is finite, and its slope is not.
  [
    'gradient',
    'loss',
    (loss) => add(loss, sum(sqrt(mul(loss, 0)))),
    6,
    'The gradient is not finite at step 6',
  ],
  [
    'held-out loss',
    'heldOutLoss',
    (loss) => mul(loss, Infinity),
    9,
    'The held-out loss is not finite at step 6',
  ],
])(
  'a %s that is not finite stops the run before it is saved',
  async (_, name, spoil, from, message) => {
    const reports = [];
    let calls = 0;
    const change = (_, lossAt) => ({
      heldOutLoss: lossAt(-2),
      [name]: (random) => (++calls < from ? lossAt(-2)(random) : spoil(lossAt(-2)(random))),
    });
    await expect(fit({}, change, reports)).rejects.toThrow(message);
    expect(reports).toEqual((await fit()).reports.slice(0, 2));
  },
);

test('a state with a damaged record resumes or is refused in one line', async () => {
  const state = decodeCheckpoint((await fit({ keep: 'best' }, overfitting)).reports[8].state);
  const random = new Random(3);
  const pick = (items) => items[random.integer(items.length)];
  let refused = 0;
  for (let mutant = 0; mutant < 300; mutant++) {
    const key = pick(['step', 'settings', 'log']);
    const text = state.extra[key];
    const at = random.integer(text.length);
    const junk = pick(['', 'null', '[]', '{}', '-1', '"', '1e999', '[null]', ',']);
    const value =
      random.next() < 0.3 ? junk : text.slice(0, at) + junk + text.slice(at + random.integer(9));
    const resume = encodeCheckpoint({ ...state, extra: { ...state.extra, [key]: value } });
    await fit({ keep: 'best', resume }, overfitting).catch((error) => {
      expect(error.constructor).toBe(Error);
      expect(error.message).toMatch(/^.+; .+\.$/);
      refused++;
    });
  }
  expect(refused).toBeGreaterThan(200);
});

test('a batch that could not be drawn in memory is refused before its first step', async () => {
  await expect(fit({ batch: 1e8 })).rejects.toThrow('over the limit of 65536');
});
