// The released weights against `transformers`. `dyad tokenize` on any recording downloads them.
import { fileURLToPath } from 'node:url';
import { readAudio } from '@dyad/audio/node';
import { createDevice } from '@dyad/core-tensor';
import { Mimi, openModel } from '@dyad/speech/node';
import { SAMPLE_URL } from '@dyad/starter';
import { expectClose, testData } from '@dyad/testing';
import { afterAll, expect, test } from 'vitest';
import { tensorsOf } from './mimi-helpers.js';

const expected = tensorsOf('released.safetensors');
const device = await createDevice({ kind: 'wasm' });
afterAll(() => device.dispose());

let loading;
async function released(context) {
  const files = await openModel('kyutai/mimi', { env: { ...process.env, HF_HUB_OFFLINE: '1' } });
  if (!process.env.DYAD_TEST_MIMI && !(await files.has('model.safetensors').catch(() => false)))
    context.skip("kyutai/mimi is not in the hub's cache (DYAD_TEST_MIMI=1 downloads it)");
  return (loading ??= Mimi.load(
    device,
    process.env.DYAD_TEST_MIMI ? await openModel('kyutai/mimi') : files,
  ));
}

const shareEqual = (codes, { data }) => {
  expect(codes).toHaveLength(data.length);
  return codes.filter((code, i) => code === data[i]).length / data.length;
};

test("gives the reference's codes for the starter's sample, and its audio for them", async (context) => {
  const mimi = await released(context);
  const { channels } = await readAudio(fileURLToPath(SAMPLE_URL), 2);
  const [codes] = await mimi.encode([channels[0]]);
  expect(shareEqual(codes, expected['sample.codes'])).toBeGreaterThanOrEqual(0.99);
  const audio = await mimi.decode(expected['sample.codes'].data);
  expectClose(
    audio.filter((_, i) => i % 4 === 0),
    expected['sample.audio'].data,
    1e-4,
  );
}, 300_000);

test("gives the reference's codes for a telephone call, past the window", async (context) => {
  const path = testData(context, 'calls', '0091a706bc604188.flac');
  const mimi = await released(context);
  const { channels } = await readAudio(path, 13);
  const [codes] = await mimi.encode([channels[1].subarray(0, 12 * 24_000)]);
  const remainders = codes.map((code) => code % 31);
  expect(shareEqual(remainders, expected['call.codes_mod_31'])).toBeGreaterThanOrEqual(0.99);
}, 300_000);
