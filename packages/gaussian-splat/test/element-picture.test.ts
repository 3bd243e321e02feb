import { readFileSync } from 'node:fs';
import { readSplats } from '@dyad/gaussian-splat';
import { testData } from '@dyad/testing';
import { PNG } from 'pngjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  cloud,
  page,
  devtools,
  run,
  mount,
  inPage,
  picture,
  expectPicture,
  spots,
} from './element-browser.js';

describe('the picture', () => {
  test('is the CPU rasteriser’s, framed, over the page or a background', async () => {
    await mount({ src: 'cloud.ply' });
    expectPicture(await picture(), cloud);
    await run(`splat.setAttribute('background', '#336699')`);
    expectPicture(await picture(), cloud, { background: [0.2, 0.4, 0.6] });
  });

  test('is the same after a move to another document, and back', async () => {
    await mount({ src: 'cloud.ply' });
    await run(`document.querySelector('main').innerHTML = '<iframe style="border: 0"></iframe>';
      const { body } = document.querySelector('iframe').contentDocument;
      body.style.margin = 0;
      body.append(splat)`);
    expectPicture(await picture(), cloud);
    await run(`document.querySelector('main').append(splat);
      document.querySelector('iframe').remove();
      splat.resetView()`);
    expectPicture(await picture(), cloud);
  });

  test('of a real capture is too', async (context) => {
    const body = readFileSync(testData(context, 'splats/playcanvas/guitar.compressed.ply'));
    await page.route('**/guitar.ply', (route) => route.fulfill({ body }));
    await mount({ src: 'guitar.ply', background: 'black' });
    expectPicture(await picture(), await readSplats(body), { background: [0, 0, 0] });
  });

  test('follows up, yaw, pitch, zoom and target', async () => {
    await mount({ src: 'axes.ply' });
    const withAttributes = async (attributes) => {
      await run(`for (const name of ['up', 'yaw', 'pitch', 'zoom', 'target']) splat.removeAttribute(name);
        for (const pair of Object.entries(${JSON.stringify(attributes)})) splat.setAttribute(...pair)`);
      return spots(await picture());
    };
    const start = await withAttributes({});
    expect(start.red.x).toBeGreaterThan(15);
    expect(start.green.y).toBeLessThan(-15);
    const turned = await withAttributes({ up: 'y', yaw: '180deg' });
    expect(turned.red.x).toBeCloseTo(-start.red.x, 1);
    expect(turned.green.y).toBeCloseTo(-start.green.y, 1);
    expect((await withAttributes({ yaw: 90 })).red.x).toBeCloseTo(0, 1);
    expect((await withAttributes({ pitch: 45 })).blue.y).toBeGreaterThan(10);
    expect((await withAttributes({ zoom: 0.5 })).red.x).toBeCloseTo(start.red.x / 2, 0);
    expect((await withAttributes({ target: '1, 0, 0' })).red.x).toBeCloseTo(0, 1);
    expect(await withAttributes({ up: '0 0 0', zoom: -1, yaw: 'left', target: '1' })).toEqual(
      start,
    );
  });

  test('shows a cloud in memory, skinned and morphed, and outlives a bad pose', async () => {
    const rigged = {
      ...cloud,
      skin: {
        jointCount: 2,
        joints: Uint16Array.from({ length: 240 }, (_, i) => i % 2),
        weights: Float32Array.from({ length: 240 }, (_, i) => Number(i % 4 === (i >> 2) % 2)),
      },
      morphs: { names: ['rise'], count: 10, offsets: new Float32Array(30).fill(-0.5) },
    };
    const moved = (x) => [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, x, 0, 0, 1];
    const pose = { joints: [...moved(-0.6), ...moved(0.8)], morphWeights: [1] };
    await mount({ src: 'axes.ply' });
    await run(`splat.splats = ${inPage(rigged)}`);
    expectPicture(await picture(), rigged);
    expect(await run('return splat.src')).toBe('');

    await run(
      'for (const joints of [[1], [2]]) { splat.pose = { joints }; await splat.settled(); }',
    );
    expect(await run(`return [splat.count('error'), splat.error.message]`)).toEqual([
      1,
      expect.stringContaining('"joints" has 1 numbers'),
    ]);
    await run(`splat.pose = ${JSON.stringify(pose)}`);
    expectPicture(await picture(), rigged, { pose });
    await expect(run('splat.splats = { ...splat.splats, count: 7 }')).rejects.toThrow('"means"');
  });

  test('is reframed when the box changes, and waits while it has none', async () => {
    await mount({ src: 'cloud.ply', hidden: '' });
    expect(await run(`return ['load', 'render', 'error'].map(splat.count)`)).toEqual([1, 0, 0]);
    await run(`splat.hidden = false; await next(splat, 'render')`);
    await run(`splat.style.cssText = 'width: 50px; height: 90px'; await next(splat, 'render')`);
    const tall = await picture();
    expect([tall.width, tall.height]).toEqual([50, 90]);
    expectPicture(tall, cloud);
  });

  test('follows the screen’s pixel ratio, up to a cap', async () => {
    await mount({ src: 'cloud.ply' });
    const setRatio = (deviceScaleFactor) =>
      devtools.send('Emulation.setDeviceMetricsOverride', {
        width: 240,
        height: 200 + deviceScaleFactor,
        deviceScaleFactor,
        mobile: false,
      });
    onTestFinished(() => setRatio(1));
    await run(`globalThis.redrawn = next(splat, 'render')`);
    await setRatio(3);
    const width = 'return splat.shadowRoot.querySelector("canvas").width';
    expect(await run(`await redrawn; ${width}`)).toBe(192);
    await run(`splat.setAttribute('max-pixel-ratio', 3); await splat.settled()`);
    const clip = { x: 0, y: 0, width: 96, height: 64, scale: 1 };
    const { data } = await devtools.send('Page.captureScreenshot', { clip });
    const sharp = PNG.sync.read(Buffer.from(data, 'base64'));
    expect(sharp.width).toBe(288);
    expectPicture(sharp, cloud);
  });

  test('is drawn only on demand, at most three frames ahead, ending on the last view', async () => {
    await mount({ src: 'axes.ply' });
    const submits = await run(`
      const start = gpu.submits;
      await frames(10);
      const idle = gpu.submits - start;
      let finish;
      const finished = new Promise((resolve) => (finish = resolve));
      gpu.onReadback = () => finished;
      for (let yaw = 9; yaw <= 90; yaw += 9) { splat.view = { yaw }; await frames(1); }
      const held = gpu.submits - start;
      gpu.onReadback = undefined;
      finish();
      await splat.settled();
      return [idle, held, gpu.submits - start]`);
    expect(submits).toEqual([0, 3, 4]);
    expect(spots(await picture()).red.x).toBeCloseTo(0, 1);
  });
});
