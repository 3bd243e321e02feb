// The checks that both starter models must pass. `animate` takes `{ a, b }` and gives both motions.
import { fileURLToPath } from 'node:url';
import { detectSpeech } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { SAMPLE_URL } from '@dyad/starter';
import { testData } from '@dyad/testing';
import { expect, test } from 'vitest';
import { liveliness, mean, nodFit, soundness, strokeFit } from '../starter/measure.js';
import { HELD_OUT_CALLS } from '../starter/sources.js';
import { findCues } from '../starter/speech/cues.js';
import { bleed } from '../starter/speech/recording.js';
import { readCall } from '../starter/speech/voices.js';

export const [left, right] = (await readAudio(fileURLToPath(SAMPLE_URL))).channels;

function expectLifelike(motion, speech) {
  const { talking, listening, roughness, stillest } = liveliness(motion, speech);
  expect(talking).toBeGreaterThan(20);
  expect(talking).toBeLessThan(120);
  expect(talking / listening).toBeGreaterThan(1.5);
  expect(roughness).toBeLessThan(0.7);
  expect(stillest).toBeGreaterThan(0.5);
  const { footDrift, handClearance } = soundness(motion);
  expect(footDrift).toBeLessThan(0.01);
  expect(handClearance).toBeGreaterThan(1);
}

export function testLifelike(animate, animateSample = () => animate({ a: left, b: right })) {
  test('on the sample, both people gesture as they talk and stay alive as they listen', async () => {
    const motion = await animateSample();
    const speech = detectSpeech(left, right);
    for (const who of ['a', 'b']) expectLifelike(motion[who], speech[who]);
  });

  test.for([-Infinity, -15])(
    'so they do on held-out calls with %d dB of bleed, in time with the speech',
    { timeout: 600_000 },
    async (leak, context) => {
      const fits = { strokes: [], shiftedStrokes: [], nods: [], shiftedNods: [] };
      for (const name of HELD_OUT_CALLS) {
        const sides = await readCall(testData(context, 'calls'), name);
        const [a, b] = bleed(
          sides.map(({ samples }) => samples),
          leak,
        );
        const cues = sides.map(findCues);
        Object.values(await animate({ a, b })).forEach((motion, who) => {
          expectLifelike(motion, sides[who].speech);
          fits.strokes.push(strokeFit(motion, cues[who], 0));
          fits.nods.push(nodFit(motion, cues[1 - who], 0));
          for (const shift of [-1, 1]) {
            fits.shiftedStrokes.push(strokeFit(motion, cues[who], shift));
            fits.shiftedNods.push(nodFit(motion, cues[1 - who], shift));
          }
        });
      }
      expect(mean(fits.strokes)).toBeGreaterThan(1.1 * mean(fits.shiftedStrokes));
      expect(mean(fits.nods)).toBeGreaterThan(1.5 * mean(fits.shiftedNods));
    },
  );
}
