import { encodeCheckpoint, Initializer, Random, scope } from '@dyad/core-tensor';
import { createDevice } from '@dyad/core-tensor/node';
import {
  bandStarts,
  Codec,
  CODEC_PRESETS,
  codecSchema,
  decodeMotion,
  encodeFeatures,
  FeatureReader,
  parseConfig,
  type CodecConfig,
} from '@dyad/rvq-vae';
import { expectClose, needs, seeded } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { expectTwinTraining, readFixture, TWIN_TOLERANCE, under } from '@dyad/testing/twin';
import { expect, onTestFinished, test } from 'vitest';

const { config, tensors } = readFixture<CodecConfig>(
  new URL('fixtures/codec.safetensors', import.meta.url),
);
const WIDTH = 335;
const CODES = 6;

const checkpoint = (state, changes = {}) =>
  encodeCheckpoint({
    kind: 'codec',
    config: { ...config, ...changes },
    data: 'test',
    tensors: under(state, tensors),
  });
const upload = (device, name) => device.tensor(tensors[name].data, tensors[name].shape);
const noise = (length, seed) => Float32Array.from({ length }, seeded(seed)).map((x) => 4 * x - 2);

testOnDevices(
  "gradients and twenty steps, with moving codebooks and dropout, are the twin's",
  async (device) => {
    const codec = Codec.load(device, checkpoint('initial.'));
    const features = upload(device, 'features');
    await expectTwinTraining(codec, tensors, 0, (step) =>
      codec.loss(features, [...tensors.stages.data.subarray(3 * step, 3 * step + 3)]),
    );
  },
);

testOnDevices("statistics, codes and decoded features are the twin's", async (device) => {
  const fresh = new Codec(new Initializer(device, 0), config);
  fresh.fitStatistics(tensors.features.data);
  for (const [name, { data }] of Object.entries(await fresh.saveState())) {
    if (/\.(mean|scale)$/.test(name))
      expectClose(data, tensors[`initial.${name}`].data, 1e-5, name);
  }
  const codec = Codec.load(device, checkpoint('trained.'));
  const codes = codec.encode(upload(device, 'features'));
  expect(await codes.read()).toEqual(tensors.codes.data);
  expectClose(await codec.decode(codes).read(), tensors.decoded.data, TWIN_TOLERANCE);
});

testOnDevices(
  '100 steps in pieces of 1, 2 and 7 give what the whole clip gives',
  async (device) => {
    const codec = Codec.load(device, checkpoint('trained.'));
    const features = noise(200 * WIDTH, 1);
    const codes = await codec.encode(device.tensor(features, [1, 200, WIDTH])).read();
    const decoded = await codec.decode(device.ints(codes, [1, 100, CODES])).read();
    expect(new Set(codes).size).toBeGreaterThan(3);

    const [encoding, decoding] = [codec.openHistory('encoder'), codec.openHistory('decoder')];
    const [streamedCodes, streamed] = [
      new Int32Array(codes.length),
      new Float32Array(decoded.length),
    ];
    for (let step = 0, piece = 0; step < 100; piece++) {
      const steps = [1, 2, 7][piece % 3];
      const input = features.subarray(2 * step * WIDTH, 2 * (step + steps) * WIDTH);
      const [own, output] = await scope(() => {
        const own = codec.encode(device.tensor(input, [1, 2 * steps, WIDTH]), encoding);
        return device.read([own, codec.decode(own, decoding)]);
      });
      streamedCodes.set(own, step * CODES);
      streamed.set(output, 2 * step * WIDTH);
      step += steps;
    }
    expect(streamedCodes).toEqual(codes);
    expectClose(streamed, decoded, 1e-5);
  },
);

test("on WebGPU a stream's step takes one dispatch a convolution, and few besides", async (context) => {
  needs(context, 'webgpu');
  const device = await createDevice({ kind: 'webgpu' });
  onTestFinished(() => device.dispose());
  const codec = Codec.load(device, checkpoint('trained.'));
  const [encoding, decoding] = [codec.openHistory('encoder'), codec.openHistory('decoder')];
  const features = device.zeros([1, 2, WIDTH]);
  const step = device.record(() => codec.decode(codec.encode(features, encoding), decoding));
  const convolutions = Object.values(codec.parameters()).filter(({ shape }) => shape.length === 3);
  const besides = 14 * codec.config.parts.length + 7;
  expect(step.dispatches).toBeLessThanOrEqual(convolutions.length + besides);
});

testOnDevices('neither the encoder nor the decoder looks ahead', async (device) => {
  const codec = Codec.load(device, checkpoint('trained.'));
  const run = async (features) => {
    const codes = codec.encode(device.tensor(features, [1, 40, WIDTH]));
    return codec.decode(codes).read();
  };
  const features = noise(40 * WIDTH, 2);
  const changed = features.map((x, i) => (i < 20 * WIDTH ? x : -5 * x));
  const [before, after] = [await run(features), await run(changed)];
  expect(after.subarray(0, 20 * WIDTH)).toEqual(before.subarray(0, 20 * WIDTH));
  expect(after.subarray(20 * WIDTH, 22 * WIDTH)).not.toEqual(
    before.subarray(20 * WIDTH, 22 * WIDTH),
  );
});

testOnDevices(
  'a clip longer than one piece has no seam, and leaves no memory behind',
  async (device) => {
    const codec = Codec.load(device, checkpoint('trained.'));
    const features = noise(600 * WIDTH, 3);
    const baseline = device.counters.liveBytes;
    const codes = await encodeFeatures(codec, features);
    const motion = await decodeMotion(codec, codes);
    expect(device.counters.liveBytes).toBe(baseline);

    const whole = codec.encode(device.tensor(features, [1, 600, WIDTH]));
    expect(codes).toEqual(await whole.read());
    const expected = new FeatureReader(config).read(await codec.decode(whole).read());
    expectClose(motion.pelvis, expected.pelvis, 1e-4);
    await expect(decodeMotion(codec, Int32Array.of(0, 0, 7, 0, 0, 0))).rejects.toThrow(
      'from 0 to 6',
    );
  },
);

testOnDevices(
  'a code that falls out of use moves onto a row of the batch, and no other does',
  async (device) => {
    const codec = Codec.load(device, checkpoint('trained.'));
    const { quantizer } = codec.parts.face;
    quantizer.codebooks.write(Float32Array.from({ length: 21 }, (_, i) => 100 + i));
    quantizer.counts.write([1, 1, 0.01, 1, 1, 1, 1]);
    const rows = noise(7 * 3, 4);
    quantizer.quantise(device.tensor(rows, [7, 3]), 1, true);
    const book = await quantizer.codebooks.read();
    // Code 2 takes row 2 with a count of 1, wins all seven rows, and moves by 1% of their sum.
    const sums = [0, 1, 2].map((c) => rows.reduce((sum, x, i) => (i % 3 === c ? sum + x : sum), 0));
    const expected = Array.from({ length: 21 }, (_, i) =>
      i >= 6 && i < 9 ? (0.99 * rows[i] + 0.01 * sums[i - 6]) / 1.06 : 100 + i,
    );
    expectClose(book, expected, 1e-5);
  },
);

testOnDevices(
  'dropout keeps the first stages of a part in about a fifth of the steps',
  async (device) => {
    const codec = new Codec(new Initializer(device, 'blank'), config);
    const random = new Random(5);
    const kept = Array.from({ length: 6000 }, () => codec.drawStages(random)[0]);
    const shares = [1, 2, 3].map((n) => kept.filter((stages) => stages === n).length / kept.length);
    expectClose(shares, [0.2 / 3, 0.2 / 3, 0.8 + 0.2 / 3], 0.015);
  },
);

testOnDevices(
  'a checkpoint that does not fit its configuration is refused and freed',
  async (device) => {
    expect(() => Codec.load(device, checkpoint('trained.', { width: 8 }))).toThrow(
      /mis-shaped parts\./,
    );
    expect(() => Codec.load(device, checkpoint('trained.', { width: 'wide' }))).toThrow('at width');
    expect(device.counters.liveBytes).toBe(0);
  },
);

test("the paper's preset has its 22 codes in four bands", () => {
  const paper = parseConfig(codecSchema, CODEC_PRESETS.paper);
  const band = (start, stages) => Array(stages).fill(start);
  expect(bandStarts(paper, 'part')).toEqual([
    ...band(0, 6),
    ...band(1024, 6),
    ...band(2048, 6),
    ...band(3072, 4),
  ]);
  const inputs = paper.parts.map(
    ({ joints, root, face = 0 }) => 6 * joints.length + (root ? 3 : 0) + face,
  );
  expect(inputs).toEqual([78, 180, 57, 56]);
});

test('a joint may belong to only one part', () => {
  const parts = [...config.parts, { name: 'again', joints: [16], stages: 1 }];
  expect(() => parseConfig(codecSchema, { ...config, parts })).toThrow('is in two parts');
});
