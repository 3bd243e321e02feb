import { encodeCheckpoint, Initializer, scope } from '@dyad/core-tensor';
import { createDevice } from '@dyad/core-tensor/node';
import { DECODINGS, DyaPlex, MotionStream, teacherForce } from '@dyad/dyaplex';
import { expectClose, needs } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { expect, test } from 'vitest';
import { fixture, noise, SLOTS } from './tiny.js';

const speech = {
  name: 'test',
  layers: 1,
  width: 32,
  open: () => ({ step: (a) => ({ states: [a.slice(0, 32)] }) }),
};

/** The paper's proportions, in widths that are whole blocks of packed weights. */
function configOf(changes) {
  const { codec, tower } = fixture('paper-like').config;
  const sizes = { width: 32, heads: 2, crossHeads: 2, headDim: 16, hidden: 64, motionWindow: 300 };
  return { codec, tower: { ...tower, ...sizes, speechWidth: speech.width, ...changes } };
}

async function checkpointOf(device, config) {
  const model = new DyaPlex(new Initializer(device, 1), config);
  const tensors = await model.saveState();
  model.dispose();
  return encodeCheckpoint({ kind: 'dyaplex', config, data: 'untrained', tensors });
}

/** The tower's states for the first token of a second pass through its caches. */
async function statesOf({ device, tower }) {
  const caches = tower.createCaches();
  const states = await scope(() => {
    const heard = tower.listen([device.tensor(noise(32, 1), [1, 1, 32])], device.ints([0]), caches);
    tower.forward(device.ints([3, 1, 4, 1, 5], [1, 5]), device.arange(5), heard, caches);
    return tower.forward(device.ints([9], [1, 1]), device.ints([5]), heard, caches).read();
  });
  const { precision } = caches[0].motion;
  for (const cache of caches.flatMap(Object.values)) cache.dispose();
  return { states, precision };
}

testOnDevices(
  'f16 weights and caches give nearly the states of f32, and are freed',
  async (device) => {
    const file = await checkpointOf(device, configOf({}));
    const baseline = device.counters.liveBytes;
    const results = [];
    for (const precision of [undefined, 'auto', 'f32', 'f16']) {
      const model = DyaPlex.load(device, file, { precision });
      results.push(await statesOf(model));
      model.dispose();
    }
    const [plain, small, stacked, halved] = results;
    expect(results.map(({ precision }) => precision)).toEqual(['f32', 'f32', 'f32', 'f16']);
    expect(small.states).toEqual(stacked.states);
    expectClose(stacked.states, plain.states, 1e-5);
    expectClose(halved.states, plain.states, 2e-3);
    expect(halved.states).not.toEqual(stacked.states);
    expect(device.counters.liveBytes).toBe(baseline);
  },
);

testOnDevices('a packed tower gives the attention map of the plain one', async (device) => {
  const file = await checkpointOf(device, configOf({}));
  const mapAt = async (precision) => {
    const model = DyaPlex.load(device, file, { precision });
    const stream = new MotionStream(model, { mode: 'agent', speech, attention: true, topK: 1 });
    const step = (frame) => stream.step({ a: noise(1920, frame), b: noise(1920, 9) });
    await step(1);
    return (await step(2)).attention.weights;
  };
  expectClose(await mapAt('f16'), await mapAt(undefined), 2e-3);
});

test.for(DECODINGS)('%s: a packed tower can still be scored', async (decoding) => {
  const device = await createDevice({ kind: 'wasm' });
  const file = await checkpointOf(device, configOf({ decoding }));
  const [codes, talking] = [new Int32Array(4 * SLOTS).fill(3), new Int32Array(4)];
  const passage = { frames: 2, codes, speech: noise(2 * speech.width, 1), talking };
  const logitsAt = (precision) =>
    teacherForce(DyaPlex.load(device, file, { precision }), [passage]).logits.read();
  expectClose(await logitsAt('f16'), await logitsAt(undefined), 2e-3);
  device.dispose();
});

test('`auto` packs a large tower in f16', async () => {
  const device = await createDevice({ kind: 'wasm' });
  const config = configOf({ blocks: 1, hidden: 110_000 });
  const tensors = await new DyaPlex(new Initializer(device, 'blank'), config).saveState();
  const file = encodeCheckpoint({ kind: 'dyaplex', config, data: 'untrained', tensors });
  expect(DyaPlex.load(device, file, { precision: 'auto' }).tower.logits.precision).toBe('f16');
  device.dispose();
});

test.for([
  ['flat', 'default', 10],
  ['flat', 'adapter', 8],
  ['depth', 'adapter', 7],
])(
  'on a GPU a block of %s decoding at the %s limits takes %i dispatches a pass, and a frame allocates nothing',
  async ([decoding, limits, dispatches], context) => {
    needs(context, 'webgpu');
    const device = await createDevice({ kind: 'webgpu', tuning: 'hardware', limits });
    const { counters } = device;
    const dispatchesWith = async (blocks) => {
      const model = new DyaPlex(new Initializer(device, 1), configOf({ blocks, decoding }));
      model.tower.pack('f16');
      const stream = new MotionStream(model, { mode: 'agent', speech });
      counters.peakBytes = counters.liveBytes;
      const before = { ...counters };
      await stream.step({ a: noise(1920, 1), b: noise(1920, 2) });
      expect(counters.peakBytes).toBe(before.liveBytes);
      expect(counters.readbacks - before.readbacks).toBe(1);
      return [counters.dispatches - before.dispatches, model.tower.layout.drawn.length];
    };
    const [[fewer, drawn], [more]] = [await dispatchesWith(1), await dispatchesWith(2)];
    device.dispose();
    // The partner's tokens share the pass before the first draw. Hearing a frame of speech is paid
    // once: one dispatch makes its keys and values, and one stores them.
    const [passes, hearing] = [decoding === 'flat' ? drawn + 1 : 1, 2];
    expect(more - fewer).toBe(dispatches * passes + hearing);
  },
);
