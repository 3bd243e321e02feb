// What PersonaPlex reads: checkpoints, tokenizers, transcripts and voices.
import {
  createDevice,
  decodeSafetensors,
  encodeSafetensors,
  type Device,
} from '@dyad/core-tensor/node';
import { innerMonologue, PersonaPlex, readVoice } from '@dyad/speech';
import { expectClose, seeded } from '@dyad/testing';
import { tinyMimiFiles } from '@dyad/testing/mimi';
import { publishedShapes } from '@dyad/testing/personaplex';
import { gunzipSync, gzipSync, strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { modelFiles } from '../src/files/model-files.js';
import { findMimi } from '../src/mimi/config.js';
import { Checkpoint } from '../src/personaplex/checkpoint.js';
import { readSettings } from '../src/personaplex/config.js';
import { loadTokenizer } from '../src/personaplex/tokenizer.js';
import { readVoices } from '../src/personaplex/voice-files.js';
import { fixture, folderOf, json, parse, savedBy } from './personaplex-files.js';

const TOKENIZER = 'tokenizer_spm_32k_3.model';
const MIMI = 'tokenizer-e351c8d8-checkpoint125.safetensors';
const tokenizerOf = (bytes: Uint8Array, name = TOKENIZER) =>
  loadTokenizer(folderOf({ [name]: bytes }), TOKENIZER);

/** Each mutant must end in a result, or in one line of our own. Both must happen. */
async function expectRobust(
  bytes: Uint8Array,
  count: number,
  read: (mutant: Uint8Array) => unknown,
) {
  const random = seeded(bytes.length);
  const below = (end: number) => Math.floor(end * random());
  let refused = 0;
  for (let i = 0; i < count; i++) {
    const mutant = bytes.slice(0, i % 10 ? bytes.length : below(bytes.length));
    for (let flips = 1 + below(3); flips > 0; flips--)
      mutant[below(mutant.length)] = [0, 255, below(256)][below(3)];
    try {
      await read(mutant);
    } catch (error) {
      refused++;
      expect(error.constructor, error.stack).toBe(Error);
      expect(error.message).toMatch(/^[^\n]+; [^\n]+\.$/);
    }
  }
  expect(refused).toBeGreaterThan(0);
  expect(refused).toBeLessThan(count);
}

describe('loading', () => {
  const MOSHI = savedBy('moshi');
  const { tensors } = decodeSafetensors(MOSHI['model.safetensors']);
  const withTensors = (changes) => ({
    ...MOSHI,
    'model.safetensors': encodeSafetensors(
      Object.fromEntries(
        Object.entries({ ...tensors, ...changes }).filter(([, tensor]) => tensor),
      ) as never,
    ),
  });
  const withConfig = (changes) => ({
    ...MOSHI,
    'config.json': json({ ...parse(MOSHI['config.json']), ...changes }),
  });
  const zeros = (...shape: number[]) => ({
    shape,
    data: new Float32Array(shape.reduce((a, b) => a * b)),
  });

  let device: Device;
  beforeAll(async () => void (device = await createDevice({ kind: 'wasm' })));
  afterAll(() => device.dispose());

  test('takes sizes from the shapes, reports progress to the end, and frees all', async () => {
    const reports = [];
    const config = Uint8Array.of(0xef, 0xbb, 0xbf, ...MOSHI['config.json']);
    const model = await PersonaPlex.load(device, folderOf({ ...MOSHI, 'config.json': config }), {
      onProgress: (report) => reports.push(report),
    });
    expect(model.precision).toBe('q8');
    expect(model.config).toMatchObject({
      temporal: { layers: 2, width: 32, heads: 2, hidden: 32 },
      depth: { layers: 2, width: 16, heads: 4, hidden: 16 },
      textTokens: 400,
      codebookSize: 32,
    });
    expect(reports[0].loaded).toBeLessThan(reports[0].total);
    expect(reports.at(-1).loaded).toBe(reports[0].total);
    model.dispose();
    expect(device.counters.liveBytes).toBe(0);
  });

  test.for([
    [
      'Mimi alone',
      { ...MOSHI, 'model.safetensors': Object.values(tinyMimiFiles())[0] },
      /0 streams and not 17/,
    ],
    ['no weights', { ...MOSHI, 'model.safetensors': undefined }, /tiny has no model.safetensors/],
    [
      'a missing shard',
      { ...savedBy('transformers'), 'model-00002-of-00002.safetensors': undefined },
      /has no model-00002/,
    ],
    [
      'weights cut short',
      { ...MOSHI, 'model.safetensors': MOSHI['model.safetensors'].subarray(0, -9) },
      /model.safetensors: .*cut short/,
    ],
    [
      'a missing tensor',
      withTensors({ 'out_norm.alpha': undefined }),
      /no tensor "out_norm.alpha"/,
    ],
    ['a wrong shape', withTensors({ 'emb.3.weight': zeros(32, 32) }), /"emb.3.weight" whose shape/],
    [
      'a tensor that it would ignore',
      withTensors({ 'text_linear.weight_scb': zeros(400) }),
      /unknown tensor "text_linear.weight_scb"/,
    ],
    ['12 depth steps', withTensors({ 'linears.12.weight': undefined }), /12 depth steps/],
    [
      'NaN',
      withTensors({
        'linears.7.weight': { shape: [32, 16], data: new Float32Array(512).fill(NaN) },
      }),
      /linears.7.weight/,
    ],
    ['no config', { ...MOSHI, 'config.json': undefined }, /no config.json with a number of heads/],
    [
      'other delays',
      withConfig({ delays: Array(17).fill(0) }),
      /config.json: Its delays is not supported/,
    ],
    ['another norm', withConfig({ norm: 'layer_norm' }), /Its norm is not supported/],
    ['weights elsewhere', withConfig({ moshi_name: '../model' }), /Its moshi_name is not/],
    ['a tokenizer elsewhere', withConfig({ tokenizer_name: '../t' }), /Its tokenizer_name is not/],
    [
      'a shard elsewhere',
      {
        ...savedBy('transformers'),
        'model.safetensors.index.json': json({ weight_map: { a: '../shard' } }),
      },
      /index.json: Its weight_map.a is not/,
    ],
    ['no tokenizer', { ...MOSHI, [TOKENIZER]: undefined }, /has no tokenizer_spm_32k_3.model/],
    [
      'no Mimi',
      { ...withConfig({ model_type: undefined }), [MIMI]: undefined },
      /tiny has no tokenizer-e351c8d8-checkpoint125.safetensors;/,
    ],
    [
      'another Mimi',
      { ...MOSHI, ...tinyMimiFiles({ codebookSize: 64 }) },
      /32 codes, and its Mimi 64/,
    ],
  ] as const)('refuses %s, and keeps nothing', async ([, files, message]) => {
    await expect(PersonaPlex.load(device, folderOf(files))).rejects.toThrow(message);
    expect(device.counters.liveBytes).toBe(0);
  });

  test('can be cancelled halfway', async () => {
    const stop = new AbortController();
    const onProgress = ({ loaded, total }) => loaded > total / 2 && stop.abort();
    await expect(
      PersonaPlex.load(device, folderOf(MOSHI), { onProgress, signal: stop.signal }),
    ).rejects.toThrow(/abort/);
    expect(device.counters.liveBytes).toBe(0);
  });

  test.for([
    ['nvidia/personaplex-7b-v1', 16, 8.371, { model_type: 'personaplex', version: '7b-v1' }],
    ['kyutai/moshiko-pytorch-bf16', 8, 7.688, undefined],
  ] as const)(
    'knows the layout of %s, and on WASM refuses it from the header alone',
    async ([origin, depthSteps, billions, config]) => {
      let size = 0;
      const shapes = publishedShapes({
        temporal: { layers: 32, width: 4096, hidden: 11_264 },
        depth: { layers: 6, width: 1024, hidden: 2816 },
        depthSteps,
        textTokens: 32_000,
      });
      const entries = Array.from(shapes, ([name, shape]) => [
        name,
        { dtype: 'BF16', shape, data_offsets: [size, (size += 2 * shape.reduce((a, b) => a * b))] },
      ]);
      expect(size / 2e9).toBeCloseTo(billions, 3);
      const text = json(Object.fromEntries(entries));
      const header = new Blob([BigUint64Array.of(BigInt(text.length)), text]);
      const source = { size: header.size + size, slice: (start, end) => header.slice(start, end) };
      const sources = {
        'model.safetensors': source,
        'config.json': config && new Blob([json(config)]),
        [MIMI]: new Blob([]),
      };
      const files = modelFiles(origin, async (name) => sources[name]);
      expect((await Checkpoint.open(files, await readSettings(files))).config).toMatchObject({
        temporal: { layers: 32, heads: 32 },
        depth: { layers: 6, heads: 16 },
        depthSteps,
        window: 3000,
        ropeBase: 10_000,
        normEpsilon: 1e-8,
      });
      expect(await findMimi(files)).toEqual({ file: MIMI });
      await expect(PersonaPlex.load(device, files, { precision: 'q4' })).rejects.toThrow(
        /at q4 needs 6.4\d? GB \(weights 4.8\d? GB, attention cache 1.6\d? GB\), but WASM, whose memory ends at 4 GiB/,
      );
    },
  );

  test('gives a model or a clear error for a damaged config.json', async () => {
    await expectRobust(MOSHI['config.json'], 100, async (mutant) => {
      (await PersonaPlex.load(device, folderOf({ ...MOSHI, 'config.json': mutant }))).dispose();
    });
  });
});

describe('the tokenizer', () => {
  const { texts, ids } = parse(fixture('expected.json'));

  test.for([
    [TOKENIZER, TOKENIZER],
    ['trimming.model', 'trimming.model'],
    ['transformers/tokenizer.json', TOKENIZER],
  ])("gives Python's ids from %s", async ([file, source]) => {
    const tokenizer = await tokenizerOf(
      fixture(file),
      file.endsWith('json') ? 'tokenizer.json' : TOKENIZER,
    );
    expect(texts.map((text) => tokenizer.encode(text))).toEqual(ids[source]);
  });

  test('gives the text back a token at a time, in whole characters and without padding', async () => {
    const tokenizer = await tokenizerOf(fixture(TOKENIZER));
    for (const [i, text] of texts.entries()) {
      const padded = ids[TOKENIZER][i].flatMap((id) => [0, id, 3]);
      expect(padded.map(tokenizer.decoder()).join('')).toBe(text && ` ${text}`);
    }
  });

  test('folds text to NFKC only for a model that has a normaliser', async () => {
    const plain = await tokenizerOf(fixture(TOKENIZER));
    const folding = await tokenizerOf(Uint8Array.of(...fixture(TOKENIZER), 0x1a, 3, 0x12, 1, 0));
    expect(folding.encode('ﬁne\tＡ')).toEqual(plain.encode('fine A'));
    expect(plain.encode('ﬁne\tＡ')).not.toEqual(plain.encode('fine A'));
  });

  test('refuses a model that is not unigram', async () => {
    await expect(
      tokenizerOf(Uint8Array.of(...fixture(TOKENIZER), 0x12, 2, 0x18, 2)),
    ).rejects.toThrow(/unigram/);
  });

  test('gives a result or a clear error once damaged', () =>
    expectRobust(fixture(TOKENIZER), 200, async (mutant) => {
      const tokenizer = await tokenizerOf(mutant);
      tokenizer.encode(texts[4]).map(tokenizer.decoder());
    }));
});

describe('the inner monologue', () => {
  const letters = { encode: (text: string) => [...text].map((letter) => letter.charCodeAt(0)) };
  const line = (length: number, ...words: [string, number][]) => {
    const textAt = innerMonologue(
      words.map(([word, start]) => ({ word, start, end: start + 0.1 })),
      letters,
    );
    return Array.from(
      { length },
      (_, t) => ({ 0: '|', 3: '.' })[textAt(t)] ?? String.fromCharCode(textAt(t)),
    ).join('');
  };

  test('starts each word in its frame, after an EPAD where there was padding', () => {
    expect(line(12, ['ab', 0.17], ['c', 0.33], ['de', 0.72])).toBe('.|abc...|de.');
    expect(line(5, ['ab', 0.07], ['c', 0.25])).toBe('ab|c.');
    expect(line(3)).toBe('...');
  });

  test('puts words that crowd, or are out of order, one after another', () => {
    expect(line(9, ['z', 0.57], [' abcd ', 0.08], ['', 0.4], ['e', 0.17])).toBe('|abcde|z.');
    expect(line(3, ['gone', -1], ['a', -0.05], ['far', 1e12])).toBe('a..');
    expect(() => line(1, ['a', NaN])).toThrow(/"a" needs a start and an end/);
  });
});

describe('a voice', () => {
  const FILE = fixture('voice.pt');
  const TAR = gunzipSync(fixture('voices.tgz'));
  const repacked = (change: (pickle: string) => string, data = {}) => {
    const entries = { ...unzipSync(FILE), ...data };
    entries['voice/data.pkl'] = strToU8(change(strFromU8(entries['voice/data.pkl'], true)), true);
    return zipSync(entries, { level: 0 });
  };

  test('is found by name in the archive, in bfloat16', async () => {
    const voices = await readVoices(fixture('voices.tgz'));
    const { embeddings, frames } = readVoice(FILE);
    expect([...voices.keys()]).toEqual(['NATF2', 'NATM0']);
    expectClose(voices.get('NATF2').embeddings, embeddings, 2 ** -8);
    expectClose(
      voices.get('NATM0').embeddings,
      embeddings.map((x) => -x),
      2 ** -8,
    );
    expect(voices.get('NATF2').frames).toEqual(frames);
  });

  test('may be float16, and a view of its storage', () => {
    const halves = new Uint16Array(160);
    halves.set([0x3c00, 0xc100, 0x0001], 32);
    const transposed = (pickle) =>
      pickle.replace('Float', 'Half').replace('(K K K K\x01t', '(K\x01K K K\x05t');
    const { embeddings } = readVoice(
      repacked(transposed, { 'voice/data/0': new Uint8Array(halves.buffer) }),
    );
    expect([2, 3, 4].map((row) => embeddings[32 * row + 6])).toEqual([1, -2.5, 2 ** -24]);
  });

  test('may call for nothing but tensors, and must be a voice', () => {
    expect(() =>
      readVoice(
        repacked((pickle) => pickle.replace('torch._utils\n_rebuild_tensor_v2', 'shop\nOrder')),
      ),
    ).toThrow(/calls for shop.Order, .*only tensors/);
    expect(() => readVoice(repacked((pickle) => pickle.replace('cache', 'other')))).toThrow(
      /not a PersonaPlex voice/,
    );
    expect(() => readVoice(strToU8('RIFF'))).toThrow(/not a whole file from torch.save/);
  });

  test('gives a result or a clear error once damaged', async () => {
    await expectRobust(FILE, 1500, readVoice);
    await expectRobust(TAR.subarray(0, 6000), 150, (mutant) =>
      readVoices(gzipSync(Uint8Array.from([...mutant, ...TAR.subarray(6000)]), { level: 0 })),
    );
    await expect(readVoices(fixture('voices.tgz').subarray(0, -20))).rejects.toThrow(
      /not a whole .tgz/,
    );
  });
});
