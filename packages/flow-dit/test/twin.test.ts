import { createDevice, Initializer, Random, scope } from '@dyad/core-tensor';
import {
  Adapter,
  FLOW_PRESETS,
  flowLoss,
  FlowModel,
  flowSchema,
  sampleWindow,
  usualConditions,
} from '@dyad/flow-dit';
import { parseConfig } from '@dyad/rvq-vae';
import { expectClose } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { expectTwinTraining, readFixture, TWIN_TOLERANCE, under } from '@dyad/testing/twin';
import { expect, test } from 'vitest';
import { drawNoise } from '../src/crops.js';

const fixture = (name) => readFixture(new URL(`fixtures/${name}.safetensors`, import.meta.url));

function rowOf({ shape: [, frames, width], data }, row) {
  return { frames, width, values: data.subarray(row * frames * width, (row + 1) * frames * width) };
}

function open(device, name) {
  const { config, tensors } = fixture(name);
  const model = new FlowModel(new Initializer(device, 'blank'), parseConfig(flowSchema, config));
  const conditions = Object.entries(under('condition.', tensors));
  const crops = [0, 1, 2].map((row) => ({
    target: rowOf(tensors.target, row),
    noise: rowOf(tensors.noise, row),
    conditions: Object.fromEntries(conditions.map(([key, all]) => [key, rowOf(all, row)])),
    time: tensors.times.data[row],
    weight: tensors.weights.data[row],
  }));
  return { model: model.loadState(under('initial.', tensors)), tensors, crops };
}

for (const name of ['paper-like', 'starter-like', 'windowed-self', 'cross', 'windowed-cross']) {
  testOnDevices(`${name}: outputs, loss and guided samples are the twin's`, async (device) => {
    const { model, tensors, crops } = open(device, name);
    const { frames, sampling } = model.config;
    const context = model.encode(
      crops.map(({ conditions }) => conditions),
      frames,
    );
    const noisy = device.tensor(tensors.noise.data, tensors.noise.shape);
    const output = model.forward(noisy, [...tensors.times.data], context);
    expectClose(await output.read(), tensors.output.data, TWIN_TOLERANCE);
    expectClose(await flowLoss(model, crops).read(), tensors.loss.data, TWIN_TOLERANCE);

    for (const solver of ['euler', 'midpoint']) {
      const { liveBytes, readbacks } = device.counters;
      const { values } = await sampleWindow(model, crops[0].noise, crops[0].conditions, {
        ...sampling,
        solver,
      });
      expectClose(values, tensors[solver].data, TWIN_TOLERANCE, solver);
      expect(device.counters).toMatchObject({ liveBytes, readbacks: readbacks + 1 });
    }
  });
}

for (const name of ['paper-like', 'windowed-cross']) {
  testOnDevices(`${name}: gradients and twenty optimiser steps are the twin's`, async (device) => {
    const { model, tensors, crops } = open(device, name);
    await expectTwinTraining(model, tensors, 0.01, () => flowLoss(model, crops));
  });
}

testOnDevices("an adapter's gradients and twenty optimiser steps are PyTorch's", async (device) => {
  const { config, tensors } = fixture('adapter');
  const adapter = new Adapter(new Initializer(device, 'blank'), config).loadState(
    under('initial.', tensors),
  );
  const states = { frames: 23, width: 5, values: tensors.states.data };
  const codes = { valence: tensors.valence.data, gestures: tensors.gestures.data };
  await expectTwinTraining(adapter, tensors, 0.1, () => adapter.loss(states, codes));
});

const wasm = await createDevice({ kind: 'wasm' });

test("fitted means and scales are the twin's", async () => {
  const { model, tensors, crops } = open(wasm, 'paper-like');
  const fresh = new FlowModel(new Initializer(wasm, 'blank'), model.config);
  fresh.normaliser.fit(crops.map(({ target }) => target));
  fresh.conditions.partnerFace.normaliser.fit(
    crops.map(({ conditions }) => conditions.partnerFace),
  );
  const state = await fresh.saveState();
  for (const name of ['normaliser', 'conditions.partnerFace.normaliser']) {
    for (const key of [`${name}.mean`, `${name}.scale`]) {
      expectClose(state[key].data, tensors[`initial.${key}`].data, TWIN_TOLERANCE, key);
    }
  }
});

test('both branches of the guidance take one pass through the network', async () => {
  const { model, crops } = open(wasm, 'paper-like');
  const batches = [];
  const record = model.recordForward.bind(model);
  model.recordForward = (...setting) => {
    const { run, dispose } = record(...setting);
    return { run: (noisy, time) => (batches.push(noisy.shape[0]), run(noisy, time)), dispose };
  };
  for (const guidance of [1.5, 1]) {
    await sampleWindow(model, crops[0].noise, crops[0].conditions, {
      steps: 3,
      guidance,
      solver: 'euler',
    });
  }
  expect(batches).toEqual([2, 2, 2, 1, 1, 1]);
});

test('a recorded network gives what `forward` does at each time, and refuses another shape', async () => {
  const { model, crops } = open(wasm, 'paper-like');
  const { values, frames, width } = crops[0].noise;
  const noisy = wasm.tensor(values, [1, frames, width]);
  const context = model.encode([crops[0].conditions], frames);
  const baseline = wasm.counters.liveBytes;
  const network = model.recordForward(noisy.shape, context);
  for (const time of [0.1, 0.8]) {
    const expected = await scope(() => model.forward(noisy, [time], context).read());
    expectClose(await network.run(noisy, time).read(), expected, 1e-6);
  }
  const short = wasm.zeros([1, frames - 1, width]);
  expect(() => network.run(short, 0.5)).toThrow(/was recorded for/);
  short.dispose();
  network.dispose();
  expect(() => model.recordForward([1, frames, width + 1], context)).toThrow(/linear: expected/);
  expect(wasm.counters.liveBytes).toBe(baseline);
});

test("the paper's preset has its sizes and settings, and runs", async () => {
  const config = parseConfig(flowSchema, FLOW_PRESETS.paper);
  expect(config).toMatchObject({
    layers: 12,
    width: 1024,
    hidden: 4096,
    fps: 30,
    sigmaMin: 1e-4,
    dropout: 0.2,
  });
  expect(config.sampling).toEqual({ steps: 100, guidance: 1.5, solver: 'euler' });
  expect([usualConditions().body.width, config.face.width]).toEqual([258, 137]);

  const model = new FlowModel(new Initializer(wasm, 'blank'), config);
  const noise = drawNoise(4, 395, new Random(0));
  const shape = scope(
    () => model.forward(wasm.tensor(noise.values, [1, 4, 395]), [0.5], model.encode([{}], 4)).shape,
  );
  expect(shape).toEqual([1, 4, 395]);
  const parameters = Object.values(model.parameters()).reduce((sum, { size }) => sum + size, 0);
  expect(parameters).toBeGreaterThan(12 * (4 * 1024 ** 2 + 3 * 1024 * 4096));
  model.dispose();
});
