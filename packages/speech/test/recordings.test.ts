import { fileURLToPath } from 'node:url';
import { detectSpeech } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { listenTo, prosody, swapVoices, voiceSample } from '@dyad/speech';
import { SAMPLE_URL } from '@dyad/starter';
import { expect, test } from 'vitest';

const [a, b] = (await readAudio(fileURLToPath(SAMPLE_URL))).channels;

test("a voice prompt is the last ten seconds of B's own speech", async () => {
  const chunked = {
    samples: a.length,
    async *[Symbol.asyncIterator]() {
      for (let at = 0; at < a.length; at += 7001)
        yield { a: a.subarray(at, at + 7001), b: b.subarray(at, at + 7001) };
    },
  };
  // The sample's first speaker talks for 13 s.
  const sample = await voiceSample(swapVoices(chunked));
  expect(sample.length).toBe(240_000);
  const source = Buffer.from(a.buffer, a.byteOffset, a.byteLength);
  const steps = Array.from({ length: 125 }, (_, step) =>
    sample.slice(1920 * step, 1920 * (step + 1)),
  );
  // A pause of digital silence would be found anywhere.
  const times = steps
    .filter((step) => step.some(Boolean))
    .map((step) => (source.indexOf(Buffer.from(step.buffer)) / 4 + 960) / 24_000);
  expect(times.length).toBeGreaterThan(110);
  const turns = detectSpeech(a, b);
  const within = (spans) =>
    times.filter((time) => spans.some(({ start, end }) => start <= time && time <= end));
  expect([within(turns.a).length, within(turns.b).length]).toEqual([times.length, 0]);
  expect(times.at(-1)).toBeGreaterThan(turns.a.at(-1).start);
  expect(
    await voiceSample({ a: a.subarray(0, 160_000), b: b.subarray(0, 160_000) }),
  ).toBeUndefined();
});

test('a tower that speaks is refused a recording', async () => {
  await expect(listenTo({ ...prosody, speaks: true }, { a, b }).next()).rejects.toThrow(
    /the one that listens/,
  );
});
