import { readFileSync } from 'node:fs';
import { concat } from '@dyad/audio';
import { createDevice } from '@dyad/core-tensor';
import { DyaPlex, MotionStream, restingPose } from '@dyad/dyaplex';
import { DYAPLEX_URL } from '@dyad/starter';
import { expectClose } from '@dyad/testing';
import { expect } from 'vitest';
import { speech, testInPage } from './live-browser.js';
import { tinyListener } from './tiny.js';

declare const entry;
const model = DyaPlex.load(await createDevice({ kind: 'wasm' }), readFileSync(DYAPLEX_URL));
const peak = (values) => values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);

testInPage(
  'it hears the microphone, and moves exactly as a stream in Node does on that sound',
  async (page) => {
    const { steps, device, events, constraints, mouths } = await page.evaluate(() =>
      entry.withAgent({ seed: 3, mode: 'both', attention: true }, async ({ agent, steps }) => {
        const [events, mouths] = [[], []];
        agent.on('talking', (talking) => events.push(talking));
        await agent.start();
        await entry.until(() => {
          const { face, user } = agent.sample();
          mouths.push({ agent: face[0], user: user.face[0] });
          return (
            steps.filter(({ talking }) => talking.a).length > 15 &&
            mouths.some(({ user }) => user > 0.3)
          );
        });
        const { constraints } = entry.microphones[0];
        return { steps, device: agent.device, events, constraints, mouths };
      }),
    );
    expect(constraints.audio.echoCancellation).toBe(true);
    expect(device).toMatchObject({ kind: 'wasm', reason: expect.stringContaining('software') });
    expect(events[0]).toEqual({ user: true, agent: false });
    expect(peak(mouths.map(({ agent }) => agent))).toBe(0);

    const [hearing, deaf] = [0, 1].map(() => new MotionStream(model, { seed: 3, attention: true }));
    let difference = 0;
    for (const { voices, a, b, attention } of steps) {
      const expected = await hearing.step(voices);
      expectClose(a.rotations, expected.a.rotations, 1e-5);
      expectClose(b.rotations, expected.b.rotations, 1e-5);
      expectClose(attention.weights, expected.attention.weights, 1e-5);
      const unheard = await deaf.step({ a: voices.b, b: voices.b });
      difference = Math.max(
        difference,
        peak(a.rotations.map((x, i) => x - unheard.a.rotations[i])),
      );
    }
    expect(difference).toBeGreaterThan(0.1);
  },
);

testInPage(
  'speech that arrives at once is heard as it plays, until it is interrupted',
  async (page) => {
    const result = await page.evaluate(() =>
      entry.withAgent(
        { context: new AudioContext({ sampleRate: 24_000 }) },
        async ({ agent, steps, pass }) => {
          const loudspeaker = new AnalyserNode(agent.context);
          agent.output.connect(loudspeaker);
          const loudness = () => {
            const samples = new Float32Array(loudspeaker.fftSize);
            loudspeaker.getFloatTimeDomainData(samples);
            return Math.max(...samples);
          };
          await agent.start({ microphone: false });
          await pass(1);
          const began = agent.context.currentTime;
          for (let at = 0; at < entry.speech.length; at += 500)
            agent.speak(entry.speech.subarray(at, at + 500), 24_000);
          const queued = agent.queued + agent.context.currentTime - began;
          const shown = [];
          await entry.until(() => {
            const { time, face, motion } = agent.sample();
            shown.push({
              time,
              clock: agent.context.currentTime,
              open: face[0],
              motion,
              loudness: loudness(),
            });
            // A busy machine skips steps, and then takes longer to show enough.
            const spoken = steps.filter(({ voices }) => Math.max(...voices.b) > 0.05);
            return agent.queued < 6 && spoken.length > 6 && shown.some(({ open }) => open > 0.3);
          });
          const dropped = agent.interrupt();
          const cut = agent.context.currentTime;
          await entry.until(() => agent.sample().time > cut + 1);
          const after = { queued: agent.queued, pose: agent.sample(), loudness: loudness() };
          return { steps, began, queued, shown, dropped, cut, after };
        },
      ),
    );
    const { steps, began, queued, shown, dropped, cut, after } = result;
    expect(queued).toBeCloseTo(8, 0);
    expect(dropped).toBeCloseTo(8 - (cut - began), 0);
    shown.slice(1).forEach(({ time, clock }, i) => {
      expect(time).toBeLessThanOrEqual(clock);
      expect(time).toBeGreaterThan(shown[i].time - 1e-9);
    });
    expect(peak(shown.map(({ open }) => open))).toBeGreaterThan(0.3);
    expect(peak(shown.map(({ loudness }) => loudness))).toBeGreaterThan(0.05);
    expect(shown.at(-1).motion.rotations).not.toEqual(shown[0].motion.rotations);

    // Each step's sound is the speech, sample for sample, at the place that its time stamp says.
    const spoken = steps.filter(({ time, voices }) => time < cut - 0.1 && peak(voices.b) > 0.05);
    const starts = spoken
      .map(({ time, voices: { b } }) => {
        const at = speech.findIndex((_, at) => b.every((x, i) => x === speech[at + i]));
        return at < 0 ? NaN : time - at / 24_000;
      })
      .filter((start, i) => i > 0 || !Number.isNaN(start));
    expect(starts.length).toBeGreaterThan(3);
    expectClose(
      starts,
      starts.map(() => starts[0]),
      1e-6,
    );

    const late = steps.filter(({ time }) => time > cut + 0.7);
    expect(late.length).toBeGreaterThan(0);
    expect(peak(concat(late.map(({ voices }) => voices.b)))).toBe(0);
    expect(after).toMatchObject({ queued: 0, loudness: 0, pose: { talking: false } });
    expect(after.pose.face[0]).toBeLessThan(0.01);
  },
);

testInPage(
  'it follows a stream, a track or a node of any context, and listens to a source of your own',
  async (page) => {
    const result = await page.evaluate(() =>
      entry.withAgent({}, async ({ agent, steps }) => {
        const level = (who) => (steps.length ? Math.max(...steps.at(-1).voices[who]) : 0);
        agent.output.disconnect();
        const other = new AudioContext({ sampleRate: 16_000 });
        const hum = (context) => {
          const node = new OscillatorNode(context);
          node.start();
          return node;
        };
        const { stream } = hum(other).connect(new MediaStreamAudioDestinationNode(other));
        await agent.start({ microphone: false });
        const heard = [];
        const [track] = stream.getAudioTracks();
        for (const voice of [hum(agent.context), hum(other), stream, track]) {
          const unfollow = agent.follow(voice);
          await entry.until(() => level('b') > 0.9);
          heard.push(level('a'));
          if (voice instanceof AudioNode) voice.disconnect();
          unfollow();
          unfollow();
          await entry.until(() => level('b') === 0);
        }
        for (const microphone of [stream, track]) {
          await agent.start({ microphone });
          const began = agent.context.currentTime;
          await entry.until(() => steps.at(-1).time > began && level('a') > 0.9);
          heard.push(level('b'));
        }
        agent.stop();
        return { heard, own: stream.active, opened: entry.microphones.length };
      }),
    );
    expect(result).toEqual({ heard: Array(6).fill(0), own: true, opened: 0 });
  },
);

testInPage(
  'the model gets what a camera sees, and intensity zero is the resting pose',
  async (page) => {
    const result = await page.evaluate(() =>
      entry.withAgent({}, async ({ agent, steps, pass }) => {
        await agent.start({ microphone: false });
        await pass(1);
        const motion = entry.createMotion(1, 30);
        // The tokens of A's five parts: a withheld one repeats A's tag.
        const withheld = () =>
          steps
            .at(-1)
            .tokens.slice(1, 9)
            .filter((x) => x === steps[0].tokens[0]).length;
        const counts = [withheld()];
        for (const [upperBodyOnly, count] of [
          [false, 0],
          [true, 1],
        ]) {
          await entry.until(() => (agent.see({ motion, upperBodyOnly }), withheld() === count));
          counts.push(withheld());
        }
        const user = agent.sample().user.motion;
        await entry.until(() => withheld() === 8);

        agent.intensity = 0;
        agent.speak(entry.speech, 24_000);
        await entry.until(() => agent.queued < 7 && agent.sample().face[0] > 0.2);
        return {
          counts,
          user,
          motion,
          still: agent.sample(),
          tooMuch: await entry.failure(() => (agent.intensity = 2)),
        };
      }),
    );
    expect(result.counts).toEqual([8, 0, 1]);
    expect(result.user).toEqual(result.motion);
    expectClose(result.still.motion.rotations, (await restingPose(model)).rotations, 1e-6);
    expect(result.tooMuch).toContain('from 0 to 1');
  },
);

testInPage(
  'after its worker hangs, the agent reports what it skipped and returns to the present',
  async (page) => {
    const running = page.evaluate(() =>
      entry.withAgent({}, async ({ agent, steps, pass }) => {
        const overruns = [];
        agent.on('overrun', ({ seconds }) => overruns.push(seconds));
        await agent.start({ microphone: false });
        await pass(1);
        globalThis.agent = agent;
        await entry.until(() => steps.at(-1).time > globalThis.released);
        return { times: steps.map(({ time }) => time), overruns };
      }),
    );
    await page.waitForFunction(() => globalThis.agent);
    await page.workers()[0].evaluate(() => {
      for (const end = Date.now() + 3000; Date.now() < end;);
    });
    await page.evaluate(() => (globalThis.released = globalThis.agent.context.currentTime));
    const { times, overruns } = await running;
    const unanswered = times.at(-1) + 0.08 - times[0] - 0.08 * times.length;
    expect(unanswered).toBeGreaterThan(1);
    expect(overruns.reduce((sum, seconds) => sum + seconds)).toBeGreaterThan(unanswered - 1e-6);
  },
);

testInPage('on WebGPU in the worker, it moves as on WASM', async (page) => {
  const file = await tinyListener();
  const { device, steps } = await page.evaluate(
    (model) =>
      entry.withAgent({ model, device: 'webgpu' }, async ({ agent, steps, pass }) => {
        await agent.start();
        await pass(3);
        return { device: agent.device, steps };
      }),
    file,
  );
  expect(device.kind).toBe('webgpu');
  const stream = new MotionStream(DyaPlex.load(model.device, file), {
    mode: 'agent',
    pinned: true,
  });
  for (const { voices, b } of steps)
    expectClose(b.rotations, (await stream.step(voices)).b.rotations, 1e-3);
});
