// One visit to the studio, since making the people takes seconds. Each test goes on from the last.
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { encodeWav } from '@dyad/audio';
import { createDevice } from '@dyad/core-tensor';
import { animate, DyaPlex } from '@dyad/dyaplex';
import { animateFlow, FlowModel } from '@dyad/flow-dit';
import { jointPositions, readBvh } from '@dyad/smplx';
import { readGlbMotion } from '@dyad/smplx/gltf';
import { DYAPLEX_URL, FLOW_URL, PERSON_A_URL, PERSON_B_URL } from '@dyad/starter';
import { expectClose, needs } from '@dyad/testing';
import { strFromU8, unzipSync } from 'fflate';
import { validateBytes } from 'gltf-validator';
import { afterAll, afterEach, beforeEach, expect, test } from 'vitest';
import { eventually, file, moved, openStudio, sampleVoices } from './page.js';

const HTML_NAME = '<img src=x onerror=alert(1)><b>call';
/** A speaks, then B. */
const [A, B] = sampleVoices(9, 14);
const CALL = file(`${HTML_NAME}.wav`, encodeWav([A, B]));

let studio, page;

beforeEach(async (context) => {
  needs(context, 'browser');
  if (studio) return;
  studio = await openStudio();
  ({ page } = studio);
  await studio.visit();
  await studio.settled();
});
afterEach(() => expect(studio?.errors.splice(0) ?? []).toEqual([]));
afterAll(() => studio?.close());

const positionsOf = (motion) => jointPositions(motion).data;
const expectSameMotion = (one, other) => expectClose(positionsOf(one), positionsOf(other), 1e-3);

test('opens on the sample, at 390 pixels, and explains the software adapter', async () => {
  expect(await studio.problem()).toBe('');
  await page.getByText('/ 0:29.0').waitFor();
  await page.getByText('Not trained on real conversations').waitFor();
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

  const listening = await studio.still(() => studio.seek(9));
  const talking = await studio.still(() => studio.seek(15.2));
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
  const { b, voices } = await studio.exported();
  const model = FlowModel.load(await createDevice({ kind: 'wasm' }), readFileSync(FLOW_URL));
  const direction = { expressivity: 0.9, gestures: [{ motion: 'wave', at: 1 }] };
  const expected = await animateFlow(model, voices, { steps: 4, guidance: 2, b: direction });
  expectSameMotion(b, expected.b);
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await studio.accessibilityFaults()).toEqual([]);
});

test("so do DyaPlex's, on a checkpoint of the user's own", async () => {
  await studio.choose(
    'Your own checkpoint',
    file(`${HTML_NAME}.safetensors`, readFileSync(DYAPLEX_URL)),
  );
  await page.getByText(`${HTML_NAME}.safetensors`).waitFor();
  // An export straight after a run of changes has them all.
  await page.getByLabel('Seed', { exact: true }).fill('7');
  await page.keyboard.press('Tab');
  await page.getByLabel('Temperature').fill('0.6');
  await page.getByLabel('Intensity').fill('0.8');
  const { a, b, voices } = await studio.exported();
  expectClose(voices.a, A, 1e-4);
  expectClose(voices.b, B, 1e-4);
  const model = DyaPlex.load(await createDevice({ kind: 'wasm' }), readFileSync(DYAPLEX_URL));
  const expected = await animate(model, voices, { seed: 7, temperature: 0.6, intensity: 0.8 });
  expectSameMotion(a, expected.a);
  expectSameMotion(b, expected.b);
});

test('BVH, VRMA and glTF hold the same take, on the chosen avatar', async () => {
  const { b } = await studio.exported();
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
  await studio.choose('Replace B', file(`${HTML_NAME}.GLB`, readFileSync(PERSON_A_URL)));
  await eventually(redOnTheRight).toBeGreaterThan(150);
  const { name, bytes } = await studio.save('glTF');
  expect(name).toMatch(/call\.glb$/);
  const { issues, info } = await validateBytes(bytes);
  expect([issues.numErrors, info.animationCount]).toEqual([0, 1]);
  const one = await validateBytes(new Uint8Array(readFileSync(PERSON_A_URL)));
  expect(info.totalVertexCount).toBe(2 * one.info.totalVertexCount);

  const pair = [
    file('2.glb', readFileSync(PERSON_B_URL)),
    file('1.glb', readFileSync(PERSON_A_URL)),
  ];
  await studio.choose('Open a recording', pair);
  await eventually(redOnTheRight).toBeLessThan(50);
  await page.getByText('1.glb').waitFor();
});

test('a second export does not cancel the first', async () => {
  const saved = [];
  page.on('download', (download) => saved.push(download.suggestedFilename().split('-').at(-1)));
  await page
    .getByRole('button', { name: /^(BVH|npz)/ })
    .evaluateAll((buttons) => buttons.forEach((button) => button.click()));
  await eventually(() => saved.sort()).toEqual(['bvh.zip', 'npz.zip']);
});

test('a bad file is named, as text, and changes nothing', async () => {
  for (const label of ['Open a recording', 'Your own checkpoint', 'Replace A']) {
    await studio.choose(label, file(`${HTML_NAME}.bin`, 'This is only a note.'));
    expect(await studio.problem()).toMatch(
      /^<img src=x onerror=alert\(1\)><b>call\.bin: .+[;:] .+\.$/,
    );
    await studio.button('Dismiss').click();
  }
  expect(await page.locator('img[src=x], b').count()).toBe(0);
  expect(await page.locator('.file strong').first().innerText()).toBe(CALL.name);
  expect(await studio.button('Animate').count()).toBe(0);
});

test('an avatar or turns in another format are refused as what they are', async () => {
  await studio.choose('Open a recording', file('me.fbx', 'Kaydara FBX Binary'));
  expect(await studio.problem()).toMatch(/^me\.fbx: .*binary glTF/);
  const subtitles = file('call.srt', '1\n00:00:00,000 --> 00:00:01,000\nHello\n');
  await studio.choose('Open a recording', [CALL, subtitles]);
  expect(await studio.problem()).toMatch(/^call\.srt: .*RTTM/);
  await studio.button('Dismiss').click();
});

test('an avatar and a checkpoint still work once their files are gone', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  const [avatar, model] = ['me.glb', 'mine.safetensors'].map((name) => join(folder, name));
  copyFileSync(PERSON_B_URL, avatar);
  copyFileSync(DYAPLEX_URL, model);
  await studio.choose('Replace B', avatar);
  await studio.choose('Your own checkpoint', model);
  rmSync(folder, { recursive: true });
  await studio.button('Random seed').click();
  await studio.settled();
  expect(await studio.problem()).toBe('');
  expect((await studio.save('glTF')).name).toMatch(/\.glb$/);
});

test('goes back to the sample and the default person', async () => {
  for (const who of ['A', 'B']) await studio.button(`Back to the default for ${who}`).click();
  await studio.button('Use the sample').click();
  await page.getByText('sample.flac').waitFor();
  await studio.button('Cancel').click();
  await eventually(() => page.getByText('Default person').count()).toBe(2);
});

test('WebGPU draws the people too, and sheds work on a slow adapter', async () => {
  await studio.visit('?renderer=webgpu');
  // Even while the default people are on their way, a bad avatar leaves them on stage.
  await page.getByLabel('Replace A').setInputFiles(file('note.glb', 'This is only a note.'));
  await studio.choose('Open a recording', CALL);
  await eventually(async () => moved(await studio.picture()).a).toBeGreaterThan(500);
  expect(await studio.figure('Renderer')).toMatch(/^WebGPU/);
  await studio.button('Play').click();
  await eventually(async () =>
    Number((await studio.figure('Splats')).replace(',', '')),
  ).toBeLessThan(400_000);
  expect(await studio.figure('Renderer')).toMatch(/^WebGPU/);
});
