// One visit to the studio, since making the people takes seconds. Each test goes on from the last.
import { concat, encodeWav } from '@dyad/audio';
import { JOINT, jointPositions } from '@dyad/smplx';
import { needs } from '@dyad/testing';
import { afterAll, afterEach, beforeEach, expect, test } from 'vitest';
import { eventually, file, listen, moved, openStudio, sampleVoices } from './page.js';
import { mediaPipeDouble } from './tracker-double.js';

/** The microphone hears silence, then A. */
const MICROPHONE = concat([new Float32Array(3 * 24_000), sampleVoices(0.8, 5.4)[0]]);
/** Quicker to animate than the sample. */
const BLIP = file('blip.wav', encodeWav(sampleVoices(1, 1.1)));

let studio, page, collector;
const collected = [];

beforeEach(async (context) => {
  needs(context, 'browser');
  if (studio) return;
  collector = await listen((request, response) => response.end(void collected.push(request.url)));
  const scripts = { vision_bundle: mediaPipeDouble(collector.origin) };
  studio = await openStudio({ microphone: MICROPHONE, scripts, isolated: true });
  ({ page } = studio);
  await studio.visit();
  await studio.choose('Open a recording', BLIP);
});
afterEach(() => expect(studio?.errors.splice(0) ?? []).toEqual([]));
afterAll(async () => {
  await studio?.close();
  collector?.close();
});

const positionsOf = (motion) => jointPositions(motion).data;
const floor = () => page.locator('.floor').innerText();
const holdsTheTab = () =>
  page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true })));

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
  const seen = { spoke: false, gestured: false, wasCutOff: false };
  await eventually(async () => {
    const state = await floor();
    // A line can be cut off before its first word.
    seen.spoke ||= state.startsWith('The agent is talking');
    seen.wasCutOff ||= /You cut in, and [\d.]+ s went unsaid/.test(state);
    seen.gestured ||= moved(quiet, await studio.picture()).b > 60;
    if (state.startsWith('The agent is listening'))
      await studio.button('Let the agent speak').click();
    return seen;
  }).toEqual({ spoke: true, gestured: true, wasCutOff: true });
  expect(await studio.figure('Sound to pose')).toMatch(/^[\d.]+ ms$/);
});

test('nothing replaces the take unasked, until it is exported', async () => {
  expect(await holdsTheTab()).toBe(true);
  await studio.button('Stop').click();
  await studio.button('Random seed').click();
  await studio.button('Animate').click();
  await studio.button('Use the sample').click();
  await studio.button('Talk to the agent').click();
  await studio.choose('Open a recording', BLIP);
  expect(studio.declined).toEqual(Array(4).fill(expect.stringContaining('not been exported')));
  expect(await page.locator('.file strong').first().innerText()).toBe('Live take');
  expect(await holdsTheTab()).toBe(true);
  await studio.save('BVH');
  await eventually(holdsTheTab).toBe(false);
});

test('the take can be scrubbed and exported, and moves most during speech', async () => {
  const { a, b, voices } = await studio.exported();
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
  await studio.still(() => studio.seek(2));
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
  const clock = async () => {
    const [minutes, seconds] = (await page.locator('.clock').innerText()).split(':');
    return 60 * Number(minutes) + Number(seconds);
  };
  const seen = await clock();
  await eventually(clock).toBeGreaterThan(seen + 1);
  await studio.button('Stop').click();

  const last = positionsOf((await studio.exported()).a).slice(-55 * 3);
  const height = (joint) => last[3 * JOINT[joint] + 1];
  expect(height('left_wrist')).toBeGreaterThan(height('head'));
  expect(height('right_wrist')).toBeLessThan(height('spine2'));
  expect(studio.foreign).toEqual([address]);
  expect(collected).toEqual([]);
});

test('an unplugged camera ends the take, keeps it, and says why', async () => {
  await studio.button('Talk to the agent').click();
  await page.getByText('Following you').waitFor();
  await eventually(() => page.locator('.clock').innerText()).not.toMatch(/^0:00\.0/);
  await page.evaluate(() => {
    const track = globalThis.ledger.tracks.findLast(({ kind }) => kind === 'video');
    track.stop();
    track.dispatchEvent(new Event('ended'));
  });
  await eventually(studio.problem).toMatch(/camera was disconnected/);
  expect(await holdsTheTab()).toBe(true);
  await studio.save('BVH');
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
  // A mount has over 300 nodes and 35 listeners. The browser may hold a stray one for a while,
  // but strays do not add up, as a leak's fifty would.
  await eventually(async () => (await held()).nodes - before.nodes).toBeLessThan(3 * 300);
  expect((await held()).jsEventListeners - before.jsEventListeners).toBeLessThan(4 * 35);
  expect(await open()).toEqual({ contexts: 0, tracks: 0, urls: 0 });
  expect(await page.locator('#studio').innerHTML()).toBe('');
});
