import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { encodeWav } from '@dyad/audio';
import { babble, launchChromium, needs } from '@dyad/testing';
import { expect, test } from 'vitest';
import { checkpointFor, SPEECH_FILES } from '../../packages/dyaplex/test/towers.js';
import { serve, visit } from './run.js';

/** For its `draw`. */
const PROBE = fileURLToPath(new URL('voice-agent.page.js', import.meta.url));

test('a picked PersonaPlex talks and moves, with the starter and with a model of its own', async (context) => {
  needs(context, 'browser');
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  context.onTestFinished(() => rmSync(folder, { recursive: true }));
  const [microphone, motion] = [join(folder, 'user.wav'), join(folder, 'motion.safetensors')];
  writeFileSync(microphone, encodeWav([Float32Array.from(babble(1, 4, 24_000))]));
  writeFileSync(motion, await checkpointFor({ name: 'personaplex', width: 32 }));
  const weights = join(folder, 'personaplex');
  mkdirSync(weights);
  for (const [name, bytes] of Object.entries(SPEECH_FILES))
    writeFileSync(join(weights, name), bytes);

  const server = await serve('full-duplex-agent');
  context.onTestFinished(server.stop);
  const browser = await launchChromium({ microphone });
  context.onTestFinished(() => browser.close());
  const { page, problems } = await visit(browser, server.url, { width: 720, height: 560 }, PROBE);
  const press = (name) => page.getByRole('button', { name, exact: true }).click({ force: true });
  const says = (text) => until(`document.querySelector('output').value.includes('${text}')`);
  const until = (holds) => page.waitForFunction(holds, null, { polling: 200 });

  async function talk() {
    await press('Load');
    await says('Press Start');
    await page.evaluate('draw()');
    await press('Start');
    await until("document.querySelector('#words').textContent.length > 20");
    await until('(({ drawn, body }) => drawn > 0.02 && body > 100)(draw())');
    await press('Stop');
    await says('Stopped');
  }
  async function choose() {
    await until("!document.querySelector('button').disabled");
    await page.getByLabel('Speech model').fill('');
    await page.getByLabel('Or its folder').setInputFiles(weights);
  }

  await choose();
  await page.getByLabel('Voice').fill('nobody');
  await press('Load');
  await says('choose from NATF2, NATM0');
  await page.getByLabel('Voice').fill('NATM0');
  await talk();

  await page.reload();
  await choose();
  await page.getByLabel('Motion model').setInputFiles(motion);
  await talk();
  expect(problems).toEqual([]);
}, 400_000);
