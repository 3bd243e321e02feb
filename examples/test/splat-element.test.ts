import { readFileSync } from 'node:fs';
import { boundsOf, frameSphere, readSplats, renderOnCpu, toBytes } from '@dyad/gaussian-splat';
import { launchChromium, needs } from '@dyad/testing';
import { PNG } from 'pngjs';
import { expect, onTestFinished, test } from 'vitest';
import { inExample, serve, visit } from './run.js';

const differing = (a, b) => a.filter((byte, i) => !(Math.abs(byte - b[i]) < 24)).length / a.length;

test('the page draws the knot, which an arrow key turns', async (context) => {
  needs(context, 'browser');
  const server = await serve('splat-element');
  onTestFinished(server.stop);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const { page, problems } = await visit(browser, server.url, { width: 352, height: 500 });
  const element = page.locator('dyad-splat');
  const picture = async () => {
    await element.evaluate((splat) => splat.settled());
    return PNG.sync.read(await element.screenshot());
  };

  const { width, height, data } = await picture();
  const cloud = await readSplats(readFileSync(inExample('splat-element/site/knot.ply')));
  const expected = renderOnCpu([{ cloud }], frameSphere(boundsOf(cloud), { width, height }));
  const background = [0x1b, 0x1d, 0x26].map((byte) => byte / 255);
  expect(differing(data, toBytes(expected, background))).toBeLessThan(0.02);

  for (let i = 0; i < 4; i++) await element.press('ArrowRight');
  expect(differing(data, (await picture()).data)).toBeGreaterThan(0.04);
  expect(problems).toEqual([]);
});
