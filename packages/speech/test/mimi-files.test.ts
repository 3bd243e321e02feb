import { readFileSync } from 'node:fs';
import { encodeSafetensors } from '@dyad/core-tensor';
import { filesOf, Mimi } from '@dyad/speech';
import { expectClose, seeded } from '@dyad/testing';
import { tinyMimiFiles } from '@dyad/testing/mimi';
import { expect, test } from 'vitest';
import { encodeInChunks, fixture, KYUTAI_FILE, tensorsOf, voice, wasm } from './mimi-helpers.js';

const bytes = (name) => readFileSync(fixture(name));
const json = (value) => new TextEncoder().encode(JSON.stringify(value));
const tensors = tensorsOf(`moshi/${KYUTAI_FILE}`);
const [weights, settings] = [bytes(`moshi/${KYUTAI_FILE}`), bytes('moshi/mimi_config.json')];
const config = JSON.parse(`${bytes('transformers/config.json')}`);
const expected = tensorsOf('moshi/expected.safetensors');
const audio = voice(1, 12);

const load = async (files, options = {}, device = undefined) =>
  Mimi.load(device ?? (await wasm()), filesOf(files, 'folder'), options);
const kyutai = (changed) => ({
  [KYUTAI_FILE]: encodeSafetensors(changed),
  'mimi_config.json': settings,
});
const renamed = (rename) =>
  kyutai(Object.fromEntries(Object.entries(tensors).map(([name, each]) => [rename(name), each])));
const oldest = (name) => name.replace('out_projs.0', 'out_proj');

test.each(
  Object.entries({
    in_proj_weight: renamed((name) => oldest(name).replace('in_projs.0.', 'in_proj_')),
    'in_proj.weight': renamed((name) => oldest(name).replace('in_projs.0', 'in_proj')),
    "Kyutai's names and the other package's files": {
      'model.safetensors': weights,
      'config.json': json(config),
    },
    "a language model's files around it": {
      'config.json': json({ model_type: 'personaplex', num_heads: 32, context: 3000 }),
      'model.safetensors': new Uint8Array(9),
      [KYUTAI_FILE]: weights,
      'mimi_config.json': settings,
    },
    'files that the configuration names': {
      'config.json': json({ mimi_name: 'codec.safetensors', mimi_config_name: 'codec.json' }),
      'codec.safetensors': weights,
      'codec.json': settings,
    },
    'a configuration of transformers 4, saved with a byte order mark': {
      'model.safetensors': weights,
      'config.json': Buffer.from(
        `\uFEFF${JSON.stringify({ ...config, rope_parameters: undefined, rope_theta: 500 })}\r\n`,
      ),
    },
  }),
)('loads with %s', async (_, files) => {
  const { latents } = await encodeInChunks(await load(files), [audio], 12);
  expectClose(latents, expected.latents.data.subarray(0, latents.length), 1e-4);
});

test("Kyutai's file of the released width needs no configuration", async () => {
  const { [KYUTAI_FILE]: wide } = tinyMimiFiles({ width: 512, layers: 1, codebookSize: 4 });
  const { config } = await load({ [KYUTAI_FILE]: wide });
  expect(config).toMatchObject({ heads: 8, window: 250, ropeBase: 10_000, normEpsilon: 1e-5 });
});

test('fewer codebooks give the first codes of each frame, and more add to them', async () => {
  const eight = expected.codes.data.subarray(0, 12 * 8);
  for (const codebooks of [1, 3, 9]) {
    const mimi = await load(kyutai(tensors), { codebooks });
    const [codes] = await mimi.encode([audio]);
    expect(codes.filter((_, i) => i % codebooks < 8)).toEqual(
      eight.filter((_, i) => i % 8 < codebooks),
    );
    expect(await mimi.decode(codes)).toHaveLength(audio.length);
  }
});

test('half precision comes close, and the decoder can be left out', async () => {
  const half = await load(kyutai(tensors), { precision: 'f16' });
  const { latents } = await encodeInChunks(half, [audio], 5);
  const exact = expected.latents.data.subarray(0, latents.length);
  expectClose(latents, exact, 2e-2);
  expect(() => expectClose(latents, exact, 1e-4)).toThrow();
  expectClose(
    await half.decode(expected.codes.data.subarray(0, 12 * 8)),
    expected.audio.data,
    2e-2,
  );

  const encoderOnly = Object.entries(tensors).filter(([name]) => !/^(decoder|upsample)/.test(name));
  const deaf = await load(kyutai(Object.fromEntries(encoderOnly)), { decoder: false });
  await expect(deaf.decode([])).rejects.toThrow(/cannot decode/);
});

const LAST = 'decoder_transformer.transformer.layers.1.linear2.weight';
const withLast = (change) => kyutai({ ...tensors, [LAST]: { ...tensors[LAST], ...change } });
const withConfig = (change) => ({
  'model.safetensors': weights,
  'config.json': json({ ...config, ...change }),
});

test.each([
  ['no weights', {}, /folder has no tokenizer-.* or model.safetensors; .*kyutai\/mimi/],
  ['another model', withConfig({ model_type: 'llama' }), /folder has no tokenizer-\S+; /],
  ['unknown heads', { [KYUTAI_FILE]: weights }, /24 wide.*mimi_config.json beside it/],
  ['heads that do not fit', withConfig({ num_attention_heads: 5 }), /5 heads/],
  [
    'another rate',
    withConfig({ sampling_rate: 16_000 }),
    /config.json has an unsupported sampling_rate/,
  ],
  ['other padding', withConfig({ pad_mode: 'reflect' }), /unsupported pad_mode/],
  ['a file elsewhere', withConfig({ mimi_name: '../weights' }), /unsupported mimi_name/],
  ['a vast window', withConfig({ sliding_window: 1e9 }), /unsupported sliding_window/],
  ['a cut file', { [KYUTAI_FILE]: weights.subarray(0, -1) }, /of folder: .*cut short/],
  [
    'a missing tensor',
    renamed((name) => (name === LAST ? 'other' : name)),
    /no decoder_\S+linear2/,
  ],
  ['a wrong shape', withLast({ shape: [40, 24] }), /linear2.weight is \[40, 24\], not \[24, 40\]/],
  ['integers', withLast({ data: new Int32Array(960) }), /is I32, not floats/],
  ['NaN', withLast({ data: tensors[LAST].data.with(7, NaN) }), /holds NaN/],
])('refuses %s, and keeps no memory', async (_, files, message) => {
  const device = await wasm();
  const before = device.counters.liveBytes;
  await expect(load(files, {}, device)).rejects.toThrow(message);
  expect(device.counters.liveBytes).toBe(before);
});

test('refuses more codebooks than there are', async () => {
  await expect(load(kyutai(tensors), { codebooks: 10 })).rejects.toThrow(/1 to 9, not 10/);
});

test('changed configurations and headers end in codes or in one clear line', async () => {
  const [device, random] = [await wasm(), seeded(9)];
  const pick = (list) => list[Math.floor(random() * list.length)];
  const odd = [null, -1, 0, 1, 3, 0.5, 1e9, '', 'x\ny', [], {}, true];
  const mutate = (value) => {
    const key = pick(Object.keys(value));
    const isDeep = value[key] && typeof value[key] === 'object' && random() < 0.8;
    return Object.assign(structuredClone(value), {
      [key]: isDeep ? mutate(value[key]) : pick(odd),
    });
  };
  const reshaped = () => {
    const name = pick(Object.keys(tensors));
    const { data, shape } = tensors[name];
    const empty = { shape: shape.with(0, 0), data: new Float32Array() };
    const flat = { data, shape: [data.length] };
    const scalar = { data: data.slice(0, 1), shape: [] };
    return kyutai({
      ...tensors,
      [name]: pick([empty, flat, scalar, { data, shape: shape.toReversed() }]),
    });
  };
  const mutants = [
    () => withConfig(mutate(config)),
    () => withConfig({ [pick(['mimi_name', 'mimi_config_name', 'model_type'])]: pick(odd) }),
    () => ({ [KYUTAI_FILE]: weights, 'mimi_config.json': json(mutate(JSON.parse(`${settings}`))) }),
    () => ({ [KYUTAI_FILE]: weights, 'mimi_config.json': settings.subarray(0, 900 * random()) }),
    reshaped,
  ];
  const ends = { codes: 0, refusal: 0 };
  for (let i = 0; i < 150; i++) {
    try {
      const mimi = await load(mutants[i % mutants.length](), {}, device);
      await mimi.encode([audio.subarray(0, 100)]).finally(() => mimi.dispose());
      ends.codes++;
    } catch (error) {
      expect(error.constructor, error.stack).toBe(Error);
      expect(error.message).toMatch(/^(folder|This Mimi|\S+ of folder).+; .+\.$/);
      ends.refusal++;
    }
  }
  expect(Math.min(ends.codes, ends.refusal)).toBeGreaterThan(20);
});
