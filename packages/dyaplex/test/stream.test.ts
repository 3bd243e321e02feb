import { sample, scope, slice } from '@dyad/core-tensor';
import { animate, MotionStream, teacherForce, WITHHELD } from '@dyad/dyaplex';
import { decodeMotion, encodeMotion } from '@dyad/rvq-vae';
import { axisAngleToQuat, createMotion, sliceMotion } from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { expect } from 'vitest';
import { echoTower, noise, SLOTS, tinyModel } from './tiny.js';

const SILENCE = new Float32Array(1920);
const STEP = 2 * (SLOTS + 1);

function fidgeting(frames, fps = 25) {
  const motion = createMotion(frames, fps);
  const turns = noise(frames * 55 * 3, 9).map((x) => 1.5 * x);
  // The pelvis keeps facing forward.
  for (let i = 0; i < frames * 55; i++)
    if (i % 55) axisAngleToQuat(motion.rotations, 4 * i, turns, 3 * i);
  return motion;
}

async function streamFrames(model, frames, options, inputAt = () => ({})) {
  const stream = new MotionStream(model, { speech: echoTower, ...options });
  const outputs = [];
  for (let frame = 0; frame < frames; frame++) {
    outputs.push(await stream.step({ a: noise(1920, frame), b: SILENCE, ...inputAt(frame) }));
  }
  stream.dispose();
  return outputs;
}

/** [frames, 2, slots] */
function codesOf({ tower: { layout } }, outputs) {
  const turns = outputs.flatMap(({ tokens }) => [
    tokens.slice(1, SLOTS + 1),
    tokens.slice(SLOTS + 2),
  ]);
  return Int32Array.from(
    turns.flatMap((turn) =>
      [...turn].map((token, slot) =>
        token >= layout.tags[0] ? WITHHELD : token - layout.slots[slot].band[0],
      ),
    ),
  );
}

const ownCodes = (codes, speaker) => codes.filter((_, i) => Math.floor(i / SLOTS) % 2 === speaker);

/** Every sampled token is what the same draw makes of one teacher-forced pass over the result. */
async function expectTeacherForced(model, outputs, speakers, sampling) {
  const { device, tower } = model;
  const frames = outputs.length;
  const speech = Float32Array.from(
    outputs.flatMap((_, frame) => [...noise(1920, frame).subarray(0, 10)]),
  );
  const passage = {
    frames,
    codes: codesOf(model, outputs),
    speech,
    talking: new Int32Array(2 * frames),
  };
  const { logits } = teacherForce(model, [passage]);
  const [streamed, draws] = [[], []];
  for (let frame = 0; frame < frames; frame++) {
    for (const speaker of speakers) {
      tower.layout.slots.forEach(({ band, fixed }, slot) => {
        if (fixed) return;
        const place = speaker * (SLOTS + 1) + slot + 1;
        const position = frame * STEP + place;
        streamed.push(outputs[frame].tokens[place]);
        const counter = device.ints([position]);
        draws.push(
          scope(() =>
            sample(slice(logits, 1, position - 1, position), { ...sampling, band, counter }),
          ),
        );
      });
    }
  }
  expect(new Set(streamed).size).toBeGreaterThan(8);
  expect((await device.read(draws)).map(([token]) => token)).toEqual(streamed);
}

// Twelve frames wrap both rings several times: the windows are 31 tokens and 3 frames.
for (const name of [
  'paper-like',
  'starter-like',
  'without-self-attention',
  'without-cross-attention',
  'without-cross-rope',
  'depth',
  'depth-starter-like',
  'depth-fixed-legs',
  'depth-without-self-attention',
]) {
  testOnDevices(`${name}: a both-speaker stream is one teacher-forced pass`, async (device) => {
    const model = tinyModel(device, name);
    // A low temperature makes the draws hang on the logits, not on the noise.
    const sampling = { seed: 3, temperature: 0.2, topK: 4 };
    const outputs = await streamFrames(model, 12, sampling);
    await expectTeacherForced(model, outputs, [0, 1], sampling);
    for (const [speaker, who] of ['a', 'b'].entries()) {
      const whole = await decodeMotion(model.codec, ownCodes(codesOf(model, outputs), speaker));
      expectClose(
        outputs.flatMap((output) => [...output[who].rotations]),
        whole.rotations,
        1e-4,
      );
      expectClose(
        outputs.flatMap((output) => [...output[who].pelvis]),
        whole.pelvis,
        1e-4,
      );
    }
  });
}

for (const name of ['paper-like', 'depth']) {
  testOnDevices(
    `${name}: an agent-only stream holds the partner's own codes, as far as they are seen`,
    async (device) => {
      const model = tinyModel(device, name);
      const partner = fidgeting(24);
      const sampling = { seed: 4, temperature: 0.2 };
      const outputs = await streamFrames(model, 12, { ...sampling, mode: 'agent' }, (frame) => ({
        partner: frame < 10 ? sliceMotion(partner, 2 * frame, 2 * frame + 2) : undefined,
        upperBodyOnly: frame >= 7,
      }));
      const expected = (await encodeMotion(model.codec, partner)).map((code, i) => {
        const [frame, slot] = [Math.floor(i / SLOTS), i % SLOTS];
        if (slot === 5) return 0;
        return frame >= 10 || (frame >= 7 && slot >= 3) ? WITHHELD : code;
      });
      expect(new Set(expected).size).toBeGreaterThan(3);
      expect(ownCodes(codesOf(model, outputs), 0)).toEqual(expected);
      expect(outputs[0].a).toBeUndefined();
      await expectTeacherForced(model, outputs, [1], sampling);
    },
  );
}

for (const name of ['without-partner', 'depth-without-partner']) {
  testOnDevices(`${name}: the model ignores a partner, and does not generate A`, async (device) => {
    const model = tinyModel(device, name);
    const partner = fidgeting(2);
    const run = (inputAt) => streamFrames(model, 4, { mode: 'agent' }, inputAt);
    expect(await run(() => ({ partner }))).toEqual(await run(() => ({})));
    expect(() => new MotionStream(model, { speech: echoTower })).toThrow('moves B alone');
  });
}

for (const name of ['without-cross-rope', 'depth-fixed-legs']) {
  testOnDevices(
    `${name}: frames take one readback each and no more memory, across a restart`,
    async (device) => {
      // A software adapter takes a quarter of a second over each frame.
      const frames = device.info.software ? 20 : 100;
      const model = tinyModel(device, name);
      const baseline = device.counters.liveBytes;
      const firsts = [];
      for (let run = 0; run < 2; run++) {
        const stream = new MotionStream(model, { speech: echoTower });
        const { liveBytes, readbacks } = device.counters;
        device.counters.peakBytes = liveBytes;
        for (let frame = 0; frame < frames; frame++) {
          const output = await stream.step({ a: noise(1920, frame), b: SILENCE });
          if (frame === 0) firsts.push(output);
        }
        expect(device.counters).toMatchObject({
          liveBytes,
          peakBytes: liveBytes,
          readbacks: readbacks + frames,
        });
        stream.dispose();
        expect(device.counters.liveBytes).toBe(baseline);
      }
      expect(firsts[1]).toEqual(firsts[0]);
    },
  );
}

testOnDevices('a stream names what is wrong with its use', async (device) => {
  const model = tinyModel(device);
  expect(() => new MotionStream(model)).toThrow(
    'reads the "test" speech tower (5 wide), not "prosody"',
  );
  const audio = { a: SILENCE, b: SILENCE };
  const both = new MotionStream(model, { speech: echoTower });
  await expect(both.step({ ...audio, partner: fidgeting(2) })).rejects.toThrow("mode 'agent'");
  await expect(Promise.all([both.step(audio), both.step(audio)])).rejects.toThrow(
    'one step at a time',
  );
  const agent = new MotionStream(model, { speech: echoTower, mode: 'agent' });
  await expect(agent.step({ ...audio, partner: fidgeting(2, 30) })).rejects.toThrow('not 2 at 30');
});

testOnDevices(
  'animate lasts as long as the audio, however that is cut into chunks',
  async (device) => {
    const model = tinyModel(device, 'without-cross-rope');
    const options = { speech: echoTower };
    for (const samples of [1, 1919, 1920, 1921, 12_345]) {
      const [a, b] = [noise(samples, 1), noise(samples, 2)];
      const whole = await animate(model, { a, b }, options);
      expect(whole.a.frames).toBe(whole.b.frames);
      expect(Math.abs(whole.b.frames / 30 - samples / 24_000)).toBeLessThan(0.08);
      async function* chunks() {
        for (let at = 0; at < samples; at += 777)
          yield { a: a.slice(at, at + 777), b: b.slice(at, at + 777) };
      }
      expect(await animate(model, { samples, [Symbol.asyncIterator]: chunks }, options)).toEqual(
        whole,
      );
    }
    await expect(animate(model, { a: noise(0, 1), b: noise(0, 1) }, options)).rejects.toThrow(
      'no audio',
    );
  },
);

testOnDevices(
  "animate returns the partner's own motion, held to the end if it stops a little early",
  async (device) => {
    const model = tinyModel(device, 'without-cross-rope');
    const voices = { a: noise(19_200, 1), b: noise(19_200, 2) };
    const partner = fidgeting(20, 30);
    const { a, b } = await animate(model, voices, { speech: echoTower, partner });
    expect([a.frames, b.frames]).toEqual([24, 24]);
    expect(sliceMotion(a, 0, 20)).toEqual(partner);
    expect(sliceMotion(a, 23)).toEqual(sliceMotion(partner, 19));
    const tooLong = animate(model, voices, { speech: echoTower, partner: fidgeting(90, 30) });
    await expect(tooLong).rejects.toThrow('lasts 3.0 s and the audio 0.8 s');
  },
);
