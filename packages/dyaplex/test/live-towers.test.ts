import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { concat, encodeWav } from '@dyad/audio';
import { createDevice } from '@dyad/core-tensor';
import { DyaPlex, MotionStream } from '@dyad/dyaplex';
import { LIVE_SCRIPTS } from '@dyad/dyaplex/live';
import { TOWERS_WORKER } from '@dyad/dyaplex/towers';
import { mimiTower, prosody, speakingTower } from '@dyad/speech';
import { babble, expectClose, needs, withPage } from '@dyad/testing';
import { serveHub } from '@dyad/testing/hub';
import { build } from 'esbuild';
import { afterAll, afterEach, beforeEach, describe, expect, test } from 'vitest';
import { findOtherFile } from '../src/live/trained-weights.js';
import { checkpointFor, loadSpeech, SPEECH_FILES } from './towers.js';

declare const entry;
const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const MIMI_FILE = 'tokenizer-e351c8d8-checkpoint125.safetensors';

test.for([
  ['source', ['@dyad/source']],
  ['built packages', []],
])('a page that uses only prosody gets no speech model from the %s', async ([, conditions]) => {
  const bundle = async (contents) => {
    const stdin = { contents, resolveDir: here('.') };
    const options = {
      bundle: true,
      minify: true,
      write: false,
      format: 'esm',
      logLevel: 'error',
      conditions,
    };
    return (await build({ stdin, ...options })).outputFiles[0].text;
  };
  // Of Mimi, of PersonaPlex, of its tokenizer, of its voices, and of the hub.
  const marks = ['rvq_first', 'depformer', 'Metaspace', 'FloatStorage', 'x-error-code'];
  const found = async (contents) => {
    const text = await bundle(contents);
    return marks.filter((mark) => text.includes(mark));
  };
  expect(await found("export { personaplex } from '@dyad/dyaplex/towers'")).toEqual(marks);
  expect(await found("export * from '@dyad/dyaplex/live'; export * from '@dyad/dyaplex'")).toEqual(
    [],
  );
  const [light, alone] = [
    await bundle("export { prosody } from '@dyad/speech'"),
    await bundle("export { prosody } from '../../speech/src/prosody.js'"),
  ];
  expect(light.length).toBeLessThan(1.05 * alone.length);
});

test('a file of several pieces is hashed to its last byte', async () => {
  const bytes = new Uint8Array(2 ** 24 + 5);
  const config = { speechWeights: { files: { large: sha256(bytes) } } };
  const check = () => findOtherFile(config, new Map([['large', new Blob([bytes])]]), () => {});
  expect(await check()).toBeUndefined();
  bytes[bytes.length - 1] = 1;
  expect(await check()).toBe('large');
});

describe('in a page', () => {
  const files = {
    ...Object.fromEntries(
      Object.entries(SPEECH_FILES).map(([name, bytes]) => [`weights/${name}`, bytes]),
    ),
    speech: new Uint8Array(Float32Array.from(babble(2, 4, 24_000)).buffer),
    'worker.js': Buffer.from(LIVE_SCRIPTS.worker),
    'towers.js': Buffer.from(TOWERS_WORKER),
    'worklet.js': Buffer.from(LIVE_SCRIPTS.worklet),
  };
  const errors = [];
  let page, hub, close;

  beforeEach(async (context) => {
    needs(context, 'browser');
    if (page) return;
    const digests = Object.fromEntries(
      Object.entries(SPEECH_FILES).map(([name, bytes]) => [name, sha256(bytes)]),
    );
    const mimiFor = (files) =>
      checkpointFor({ name: 'mimi', width: 32 }, { speechWeights: { files } });
    files.mimi = await checkpointFor({ name: 'mimi', width: 32 });
    files.retuned = await mimiFor({ [MIMI_FILE]: digests['model.safetensors'] });
    files.renamed = await mimiFor({ 'mimi.safetensors': digests[MIMI_FILE] });
    files.personaplex = await checkpointFor(
      { name: 'personaplex', width: 32 },
      { speechWeights: { precision: 'f16', files: { ...digests, 'absent.json': null } } },
    );
    files.unnoted = await checkpointFor({ name: 'personaplex', width: 32 });
    files.prosody = await checkpointFor(prosody);
    hub = Object.assign(await serveHub({ 'lab/tiny': SPEECH_FILES }), { token: 'secret' });
    const folder = mkdtempSync(join(tmpdir(), 'dyad-live-'));
    const microphone = join(folder, 'user.wav');
    writeFileSync(microphone, encodeWav([Float32Array.from(babble(1, 8, 24_000))]));
    page = await new Promise((opened, failed) => {
      const held = {};
      const use = (page) => new Promise((release) => (opened(page), (held.release = release)));
      const closed = withPage(here('live-towers.page.ts'), files, use, { microphone }).catch(
        failed,
      );
      close = async () => (held.release?.(), await closed, rmSync(folder, { recursive: true }));
    });
    page.on('pageerror', (error) => errors.push(error.message));
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(async () => {
    await close?.();
    hub?.close();
  });

  async function inNode(name, precision, towerOf) {
    const device = await createDevice({ kind: 'wasm' });
    const speech = towerOf(await loadSpeech(device, precision));
    const model = DyaPlex.load(device, files[name]);
    return () => new MotionStream(model, { speech, mode: 'agent', pinned: true, seed: 3 });
  }

  test('PersonaPlex from a gated hub answers the microphone as in Node, aloud and with its mouth', async () => {
    const { steps, progress, texts } = await page.evaluate((endpoint) => {
      const [progress, texts] = [[], []];
      const options = {
        model: 'personaplex',
        speech: entry.personaplex('lab/tiny', {
          endpoint,
          token: 'secret',
          role: 'Hi',
          voice: 'NATM0',
        }),
        onProgress: (event) => progress.push(event),
        context: new AudioContext({ sampleRate: 24_000 }),
        seed: 3,
      };
      return entry.withAgent(options, async ({ agent, steps, pass }) => {
        agent.on('text', (event) => texts.push(event));
        await agent.start();
        await pass(30);
        return { steps, progress, texts };
      });
    }, hub.url);
    const mouth = steps.map(({ faces }) => faces.b[0]);
    expect(mouth[0]).toBe(0);
    expect(Math.max(...mouth)).toBeGreaterThan(0.2);
    expect(texts).toEqual(
      steps.filter(({ text }) => text).map(({ text, time }) => ({ text, time })),
    );
    expect(texts.length).toBeGreaterThan(10);

    const shares = progress
      .filter(({ name, checking }) => name === 'model.safetensors' && !checking)
      .map(({ loaded, total }) => loaded / total);
    expect(shares.length).toBeGreaterThan(10);
    expect(shares).toEqual(shares.toSorted((x, y) => x - y));
    expect(shares.at(-1)).toBe(1);
    const checked = progress.filter(({ checking }) => checking).map(({ name }) => name);
    expect(checked).toEqual(Object.keys(SPEECH_FILES));

    // The loudspeaker got the replies' own samples. A busy machine puts gaps between them, and fades.
    const played = concat(steps.map(({ voices }) => voices.b));
    const isPlayed = ({ reply }) =>
      played.some((_, at) => reply.subarray(500, 600).every((x, i) => x === played[at + i]));
    expect(steps.filter(isPlayed).length).toBeGreaterThan(3);

    const open = await inNode('personaplex', 'f16', (model) =>
      speakingTower(model, { role: 'Hi', voice: 'NATM0' }),
    );
    const [hearing, deaf] = [open(), open()];
    const silence = { a: new Float32Array(1920) };
    for (const stream of [hearing, deaf]) await stream.step(silence);
    let unheard = '';
    for (const { voices, reply, text, b } of steps) {
      const expected = await hearing.step({ a: voices.a });
      expect(text).toBe(expected.text);
      // Chromium fuses multiply-adds and Node 20 does not, so the last bits differ.
      expectClose(reply, expected.reply, 1e-5);
      expectClose(b.rotations, expected.b.rotations, 1e-5);
      unheard += (await deaf.step(silence)).text;
    }
    expect(texts.map(({ text }) => text).join('')).not.toBe(unheard);
  });

  test('a model that notes no precision gets the one that training takes by default', async () => {
    const [first] = await page.evaluate(() => {
      const options = { model: 'unnoted', speech: entry.personaplex('./weights'), seed: 3 };
      return entry.withAgent(options, async ({ agent, steps, pass }) => {
        await agent.start();
        await pass(1);
        return steps;
      });
    });
    const replyAt = async (precision) => {
      const stream = (await inNode('unnoted', precision, speakingTower))();
      await stream.step({ a: new Float32Array(1920) });
      return (await stream.step({ a: first.voices.a })).reply;
    };
    const [usual, coarser] = [await replyAt('q8'), await replyAt('q4')];
    expectClose(first.reply, usual, 1e-5);
    expect(() => expectClose(first.reply, coarser, 1e-3)).toThrow('within');
  });

  test("Mimi from the site's own folder and scripts hears the microphone and `speak`", async () => {
    const steps = await page.evaluate(() => {
      const scripts = { worker: 'towers.js', worklet: 'worklet.js' };
      const options = { model: 'mimi', speech: entry.mimi('./weights'), scripts, seed: 3 };
      return entry.withAgent(options, async ({ agent, steps, pass }) => {
        await agent.start();
        agent.speak(entry.speech, 24_000);
        await pass(15);
        return steps;
      });
    });
    const stream = (await inNode('mimi', 'f32', ({ mimi }) => mimiTower(mimi)))();
    for (const { voices, tokens, reply } of steps) {
      expect(tokens).toEqual((await stream.step(voices)).tokens);
      expect(reply).toBeUndefined();
    }
    for (const who of ['a', 'b'])
      expect(steps.some(({ voices }) => voices[who].some((x) => x > 0.01))).toBe(true);
  });

  test('mistakes are named, and a model that does not suit is refused before any download', async () => {
    hub.requests.length = 0;
    const refusals = await page.evaluate(async (endpoint) => {
      const create = (model, speech, more) =>
        entry.failure(() => entry.LiveAgent.create({ model, speech: speech(), ...more }));
      const fromHub = (tower, more) => () => tower('lab/tiny', { endpoint, ...more });
      const scripts = { worker: 'worker.js', worklet: 'worklet.js' };
      return [
        await create('prosody', fromHub(entry.personaplex)),
        await create('personaplex', fromHub(entry.personaplex, { voiceOnly: true })),
        await create('personaplex', fromHub(entry.mimi)),
        await create('mimi', () => undefined),
        await create('mimi', fromHub(entry.mimi), { scripts }),
        await create('prosody', () => entry.prosody),
        await create('mimi', () => entry.mimi([])),
        await create('mimi', () => entry.mimi([new File(['x'], 'notes.txt')])),
      ];
    }, hub.url);
    expect(refusals).toEqual(
      [
        'add `voiceOnly: true`',
        'leave out `voiceOnly`',
        'reads the "personaplex" speech tower, not "mimi"',
        'reads the "mimi" speech tower',
        'serve TOWERS_WORKER',
        'give `speech` as mimi(...)',
        "Give the tower's weights",
        'The choice of files',
      ].map((text) => expect.stringContaining(text)),
    );
    expect(hub.requests).toEqual([]);
  });

  test('weights that the model was not trained with are refused, unless they are vouched for', async () => {
    const [retuned, renamed, state] = await page.evaluate(async () => {
      const create = (model, options) =>
        entry.LiveAgent.create({ model, speech: entry.mimi('./weights', options) });
      const vouched = await create('renamed', { otherWeights: true });
      const { state } = vouched;
      vouched.dispose();
      const refusal = (model) => entry.failure(() => create(model));
      return [await refusal('retuned'), await refusal('renamed'), state];
    });
    expect(retuned).toContain(`does not have the ${MIMI_FILE} that the model was trained with`);
    expect(renamed).toMatch(/does not have the mimi.safetensors .*`otherWeights: true`/);
    expect(state).toBe('stopped');
  });

  test('a gated repository is explained, and an abort ends the loading and the worker', async () => {
    const [gated, aborted] = await page.evaluate(async (endpoint) => {
      await caches.delete('dyad-models');
      const control = new AbortController();
      const create = (token) =>
        entry.failure(() =>
          entry.LiveAgent.create({
            model: 'personaplex',
            speech: entry.personaplex('lab/tiny', { endpoint, token }),
            onProgress: () => control.abort(),
            signal: control.signal,
          }),
        );
      return [await create(), await create('secret')];
    }, hub.url);
    expect(gated).toMatch(/licence.*token/);
    expect(aborted).toMatch(/^AbortError/);
    await expect.poll(() => page.workers().length, { timeout: 60_000 }).toBe(0);
  });
});
