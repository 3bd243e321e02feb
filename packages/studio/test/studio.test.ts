// One visit to the studio, since making the people takes seconds. Each test goes on from the last.
import { readFileSync } from 'node:fs';
import { concat, encodeWav } from '@dyad/audio';
import { decodeAudio } from '@dyad/audio/decode';
import { createDevice } from '@dyad/core-tensor';
import { animate, DyaPlex } from '@dyad/dyaplex';
import { animateFlow, FlowModel } from '@dyad/flow-dit';
import { JOINT, jointPositions, readBvh, readNpz } from '@dyad/smplx';
import { readGlbMotion } from '@dyad/smplx/gltf';
import { DYAPLEX_URL, FLOW_URL, PERSON_A_URL } from '@dyad/starter';
import { expectClose, needs } from '@dyad/testing';
import { strFromU8, unzipSync } from 'fflate';
import { validateBytes } from 'gltf-validator';
import { afterAll, afterEach, beforeEach, describe, expect, test } from 'vitest';
import { eventually, file, listen, moved, openStudio, sampleVoices } from './page.js';
import { mediaPipeDouble } from './tracker-double.js';

const HTML_NAME = '<img src=x onerror=alert(1)><b>call';
/** A speaks, then B. */
const [A, B] = sampleVoices(9, 14);
const CALL = file(`${HTML_NAME}.wav`, encodeWav([A, B]));
/** The microphone hears silence, then A. */
const MICROPHONE = concat([new Float32Array(3 * 24_000), sampleVoices(0.8, 5.4)[0]]);

let studio, page, collector;
const collected = [];

beforeEach(async (context) => {
  needs(context, 'browser');
  if (studio) return;
  collector = await listen((request, response) => response.end(void collected.push(request.url)));
  const scripts = { vision_bundle: mediaPipeDouble(collector.origin) };
  studio = await openStudio({ microphone: MICROPHONE, scripts });
  ({ page } = studio);
  await studio.visit();
  await studio.settled();
});
afterEach(() => expect(studio?.errors.splice(0) ?? []).toEqual([]));
afterAll(async () => {
  await studio?.close();
  collector?.close();
});

async function choose(label, files) {
  await page.getByLabel(label).setInputFiles(files);
  await studio.settled();
}

async function set(label, value) {
  await page.getByLabel(label, { exact: true }).fill(String(value));
  await page.keyboard.press('Tab');
  await studio.settled();
}

/** The picture once the stage has come to rest, with all its splats. */
async function still(change) {
  const before = await page.evaluate(() => globalThis.ledger.pictures);
  await change();
  await eventually(() => page.evaluate(() => globalThis.ledger.pictures)).toBeGreaterThan(before);
  await eventually(() => studio.figure('Splats')).toBe('400,000');
  return studio.picture();
}

async function exported() {
  const files = unzipSync((await studio.save('npz')).bytes);
  const [voiceA, voiceB] = await Promise.all(['a.wav', 'b.wav'].map((n) => decodeAudio(files[n])));
  const voices = { a: voiceA.channels[0], b: voiceB.channels[0] };
  return { a: readNpz(files['a.npz']), b: readNpz(files['b.npz']), voices };
}

const positionsOf = (motion) => jointPositions(motion).data;
const expectSameMotion = (one, other) => expectClose(positionsOf(one), positionsOf(other), 1e-3);

describe('a recording', () => {
  test('opens on the sample, at 390 pixels, and explains the software adapter', async () => {
    expect(await studio.problem()).toBe('');
    await page.getByText('/ 0:29.0').waitFor();
    await eventually(async () => moved(await studio.picture()).a).toBeGreaterThan(500);
    expect(moved(await studio.picture()).b).toBeGreaterThan(500);
    await studio.button('Drawn without WebGPU').click();
    await page.getByText('found only a software adapter').waitFor();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    expect(await studio.accessibilityFaults()).toEqual([]);
    await studio.button('Drawn without WebGPU').click();
  });

  test('plays and scrubs by keyboard, and draws nothing at rest', async () => {
    const time = page.getByRole('slider', { name: 'Time' });
    await time.press('ArrowRight');
    expect(await time.inputValue()).toBe('0.04');
    await time.press(' ');
    await eventually(async () => Number(await time.inputValue())).toBeGreaterThan(0.5);
    await time.press(' ');
    await studio.button('Play').waitFor();

    const listening = await still(() => studio.seek(9));
    const talking = await still(() => studio.seek(15.2));
    expect(moved(listening, talking).b).toBeGreaterThan(40);
    const drawnMeanwhile = await page.evaluate(async () => {
      const before = globalThis.ledger.pictures;
      for (let frame = 0; frame < 60; frame++) await new Promise(requestAnimationFrame);
      return globalThis.ledger.pictures - before;
    });
    expect(drawnMeanwhile).toBe(0);
  });

  test("shows the model's attention, never ahead of the speech", async () => {
    const brightness = () =>
      page.evaluate(() => {
        const { data } = document
          .querySelector('.map canvas')
          .getContext('2d')
          .getImageData(0, 0, 40, 40);
        const sums = { past: 0, future: 0 };
        for (let i = 0; i < 1600; i++)
          sums[i % 40 > i / 40 ? 'future' : 'past'] += data[4 * i] - data[4 * 39];
        return sums;
      });
    const mean = await brightness();
    expect(mean.future).toBe(0);
    expect(mean.past).toBeGreaterThan(5000);
    await page.getByLabel('Block').selectOption('2 of 4');
    await eventually(brightness).not.toEqual(mean);
  });

  test('changes the shot, and walks round by keyboard', async () => {
    const before = await studio.picture();
    await page.getByRole('radio', { name: 'Full' }).check();
    await page.locator('.picture').press('ArrowLeft');
    await eventually(async () => moved(before, await studio.picture()).a).toBeGreaterThan(300);
    await page.getByRole('radio', { name: 'Both' }).check();
  });

  test('a cancelled take leaves the last one, and its worker ends', async () => {
    await page.getByRole('radio', { name: 'Flow' }).click();
    await page.locator('progress[value]').waitFor();
    await studio.button('Cancel').click();
    await page.getByText('This take does not have your changes.').waitFor();
    await eventually(() => page.workers().length).toBe(1);
    expect(await studio.problem()).toBe('');
  });

  test('takes a dropped file, and shows HTML in its name as text', async () => {
    const dataTransfer = await page.evaluateHandle(
      ([name, base64]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
        return transfer;
      },
      [CALL.name, CALL.buffer.toString('base64')],
    );
    await page.dispatchEvent('.app', 'drop', { dataTransfer });
    await page.getByText('/ 0:05.0').waitFor();
    expect(await page.locator('.file strong').first().innerText()).toBe(CALL.name);
    expect(await page.locator('img[src=x], b').count()).toBe(0);
    expect(await page.locator('.lane.b svg').getAttribute('aria-label')).toMatch(
      /^B speaks for 2\.\d /,
    );
  });

  test("the flow model's controls give what the library gives", async () => {
    await page.getByLabel('Expressivity of B').fill('0.9');
    await page.getByLabel('Steps').fill('4');
    await page.getByLabel('Guidance').fill('2');
    await studio.seek(1);
    await studio.button('Add a shrug').click();
    await studio.button('Remove the shrug at 0:01.0').click();
    await studio.button('Add a wave').click();
    await page.locator('.lane.b .cue', { hasText: 'wave' }).waitFor();
    await studio.settled();
    const { b, voices } = await exported();
    const model = FlowModel.load(await createDevice({ kind: 'wasm' }), readFileSync(FLOW_URL));
    const direction = { expressivity: 0.9, gestures: [{ motion: 'wave', at: 1 }] };
    const expected = await animateFlow(model, voices, { steps: 4, guidance: 2, b: direction });
    expectSameMotion(b, expected.b);
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await studio.accessibilityFaults()).toEqual([]);
  });

  test("so do DyaPlex's, on a checkpoint of the user's own", async () => {
    await choose(
      'Your own checkpoint',
      file(`${HTML_NAME}.safetensors`, readFileSync(DYAPLEX_URL)),
    );
    await page.getByText(`${HTML_NAME}.safetensors`).waitFor();
    await set('Seed', 7);
    await set('Temperature', 0.6);
    await set('Intensity', 0.8);
    const { a, b, voices } = await exported();
    expectClose(voices.a, A, 1e-4);
    expectClose(voices.b, B, 1e-4);
    const model = DyaPlex.load(await createDevice({ kind: 'wasm' }), readFileSync(DYAPLEX_URL));
    const expected = await animate(model, voices, { seed: 7, temperature: 0.6, intensity: 0.8 });
    expectSameMotion(a, expected.a);
    expectSameMotion(b, expected.b);
  });

  test('BVH, VRMA and glTF hold the same take, on the chosen avatar', async () => {
    const { b } = await exported();
    const bvh = unzipSync((await studio.save('BVH')).bytes);
    expectSameMotion(readBvh(strFromU8(bvh['b.bvh'])), b);
    const vrma = unzipSync((await studio.save('VRMA')).bytes);
    expectSameMotion(await readGlbMotion(vrma['b.vrma']), b);

    const redOnTheRight = async () => {
      const rgba = await studio.picture();
      return rgba.filter(
        (red, i) =>
          i % 4 === 0 &&
          (i / 4) % 96 >= 48 &&
          rgba[i + 3] > 200 &&
          red > 2.2 * rgba[i + 1] &&
          red > 120,
      ).length;
    };
    expect(await redOnTheRight()).toBeLessThan(50);
    await choose('Replace B', file(`${HTML_NAME}.GLB`, readFileSync(PERSON_A_URL)));
    await eventually(redOnTheRight).toBeGreaterThan(150);
    const { name, bytes } = await studio.save('glTF');
    expect(name).toMatch(/call\.glb$/);
    const { issues, info } = await validateBytes(bytes);
    expect([issues.numErrors, info.animationCount]).toEqual([0, 1]);
    const one = await validateBytes(new Uint8Array(readFileSync(PERSON_A_URL)));
    expect(info.totalVertexCount).toBe(2 * one.info.totalVertexCount);
  });

  test('a bad file is named, as text, and changes nothing', async () => {
    for (const label of ['Open a recording', 'Your own checkpoint', 'Replace A']) {
      await choose(label, file(`${HTML_NAME}.bin`, 'This is only a note.'));
      expect(await studio.problem()).toMatch(
        /^<img src=x onerror=alert\(1\)><b>call\.bin: .+[;:] .+\.$/,
      );
      await studio.button('Dismiss').click();
    }
    expect(await page.locator('img[src=x], b').count()).toBe(0);
    expect(await page.locator('.file strong').first().innerText()).toBe(CALL.name);
    expect(await studio.button('Animate').count()).toBe(0);
  });

  test('goes back to the sample and the default person', async () => {
    await studio.button('Back to the default for B').click();
    await studio.button('Use the sample').click();
    await page.getByText('/ 0:29.0').waitFor();
    await studio.settled();
    expect(await page.getByText('Default person').count()).toBe(2);
    await page.getByLabel('Intensity').fill('1');
    await page.getByLabel('Temperature').fill('1');
  });
});

describe('live', () => {
  const floor = () => page.locator('.floor').innerText();

  test('a denied microphone is explained, and nothing stays open', async () => {
    await page.evaluate(() => {
      const { mediaDevices } = navigator;
      const ask = mediaDevices.getUserMedia;
      mediaDevices.getUserMedia = () => {
        mediaDevices.getUserMedia = ask;
        return Promise.reject(new DOMException('Permission denied', 'NotAllowedError'));
      };
    });
    await studio.button('Talk to the agent').click();
    await eventually(studio.problem).toMatch(/microphone is blocked.*Allow it/);
    await eventually(() => page.workers().length).toBe(1);
  });

  test('the pixels move when the microphone hears speech, and the user can cut in', async () => {
    await studio.button('Talk to the agent').click();
    await eventually(floor).toBe('The agent is listening');
    const drawn = await page.evaluate(() => globalThis.ledger.pictures);
    await eventually(() => page.evaluate(() => globalThis.ledger.pictures)).toBeGreaterThan(
      drawn + 2,
    );
    const quiet = await studio.picture();
    await eventually(async () => {
      const [state, now] = [await floor(), await studio.picture()];
      return state === 'You are talking' ? moved(quiet, now).a : 0;
    }).toBeGreaterThan(60);

    // The agent begins a line whenever there is silence, and the microphone's next turn cuts it short.
    const seen = { gestured: false, wasCutOff: false };
    await eventually(async () => {
      const state = await floor();
      seen.wasCutOff ||= /You cut in, and [\d.]+ s went unsaid/.test(state);
      seen.gestured ||= moved(quiet, await studio.picture()).b > 60;
      if (state.startsWith('The agent is listening'))
        await studio.button('Let the agent speak').click();
      return seen;
    }).toEqual({ gestured: true, wasCutOff: true });
    expect(await studio.figure('Sound to pose')).toMatch(/^[\d.]+ ms$/);
  });

  test('the take can be scrubbed and exported, and moves most during speech', async () => {
    await studio.button('Stop').click();
    await page.getByText('Live take').waitFor();
    const { a, b, voices } = await exported();
    expect(Math.abs(b.frames / 30 - voices.b.length / 24_000)).toBeLessThan(0.04);
    expect(voices.b.some((sample) => Math.abs(sample) > 0.05)).toBe(true);

    const onset = voices.a.findIndex((sample) => Math.abs(sample) > 0.05) / 24_000;
    expect(onset).toBeGreaterThan(0.1);
    const positions = positionsOf(a);
    const highestWrist = (from, to) => {
      const heights = [];
      for (let frame = Math.round(30 * from); frame < Math.min(30 * to, a.frames); frame++)
        for (const joint of [JOINT.left_wrist, JOINT.right_wrist])
          heights.push(positions[3 * (55 * frame + joint) + 1]);
      return Math.max(...heights);
    };
    expect(highestWrist(onset, Infinity)).toBeGreaterThan(highestWrist(0, onset) + 0.05);
    await still(() => studio.seek(2));

    await page.getByRole('button', { name: 'Random seed' }).click();
    await studio.button('Animate').waitFor();
  });

  test('the camera says what it fetches first, fetches only that, and moves A', async () => {
    expect(studio.foreign).toEqual([]);
    const camera = page.getByRole('switch');
    await camera.click();
    const address = await page.locator('dialog code').innerText();
    expect(await studio.accessibilityFaults()).toEqual([]);
    await studio.button('Not now').click();
    expect(await camera.isChecked()).toBe(false);

    await page.route(address, (route) =>
      route.fulfill({ body: 'a model', headers: { 'access-control-allow-origin': '*' } }),
    );
    await camera.click();
    await studio.button('Allow the download').click();
    await studio.button('Talk to the agent').click();
    await page.getByText('Following you').waitFor();
    const seen = await page.locator('.clock').innerText();
    await eventually(
      async () =>
        Number((await page.locator('.clock').innerText()).slice(2)) - Number(seen.slice(2)),
    ).toBeGreaterThan(1);
    await studio.button('Stop').click();

    const last = positionsOf((await exported()).a).slice(-55 * 3);
    const height = (joint) => last[3 * JOINT[joint] + 1];
    expect(height('left_wrist')).toBeGreaterThan(height('head'));
    expect(height('right_wrist')).toBeLessThan(height('spine2'));
    expect(studio.foreign).toEqual([address]);
    expect(collected).toEqual([]);
  });

  test('leaving mid-talk leaves nothing open, round after round', async () => {
    await studio.button('Talk to the agent').click();
    await page.getByText('Following you').waitFor();
    const open = () =>
      page.evaluate(() => {
        const { contexts, tracks, urls } = globalThis.ledger;
        return {
          contexts: contexts.filter(({ state }) => state !== 'closed').length,
          tracks: tracks.filter(({ readyState }) => readyState === 'live').length,
          urls: urls.size,
        };
      });
    expect(await open()).toEqual({ contexts: 1, tracks: 2, urls: 1 });

    const session = await page.context().newCDPSession(page);
    const cycle = async (rounds) => {
      await page.evaluate(async (count) => {
        dispatchEvent(new PageTransitionEvent('pagehide'));
        for (let round = 0; round < count; round++) {
          dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }));
          await new Promise(requestAnimationFrame);
          dispatchEvent(new PageTransitionEvent('pagehide'));
        }
      }, rounds);
      await eventually(() => page.workers().length).toBe(0);
    };
    const held = async () => {
      await session.send('HeapProfiler.collectGarbage');
      return session.send('Memory.getDOMCounters');
    };
    await cycle(2);
    const before = await held();
    await cycle(50);
    // A mount has 300 nodes and 35 listeners, and now and then one outlives a collection.
    await eventually(async () => (await held()).nodes - before.nodes).toBeLessThan(3 * 300);
    expect((await held()).jsEventListeners - before.jsEventListeners).toBeLessThan(4 * 35);
    expect(await open()).toEqual({ contexts: 0, tracks: 0, urls: 0 });
    expect(await page.locator('#studio').innerHTML()).toBe('');
  });
});

test('WebGPU draws the people too, and sheds work on a slow adapter', async () => {
  await studio.visit('?renderer=webgpu');
  await studio.settled();
  await eventually(async () => moved(await studio.picture()).a).toBeGreaterThan(500);
  expect(await studio.figure('Renderer')).toMatch(/^WebGPU/);
  await studio.button('Play').click();
  await eventually(async () =>
    Number((await studio.figure('Splats')).replace(',', '')),
  ).toBeLessThan(400_000);
  expect(await studio.figure('Renderer')).toMatch(/^WebGPU/);
});
