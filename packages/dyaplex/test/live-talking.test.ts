import { fileURLToPath } from 'node:url';
import { readAudio } from '@dyad/audio/node';
import { SAMPLE_URL } from '@dyad/starter';
import { seeded } from '@dyad/testing';
import { expect, test } from 'vitest';
import { Engine } from '../src/live/engine.js';

const [left, right] = (await readAudio(fileURLToPath(SAMPLE_URL))).channels;

/** Part of a channel, at -20 dB of full scale. */
function clip(channel, start, end) {
  const samples = channel.slice(Math.round(start * 24_000), Math.round(end * 24_000));
  const level = Math.sqrt(samples.reduce((sum, x) => sum + x * x, 0) / samples.length);
  return samples.map((x) => (0.1 * x) / level);
}
const [question, reply] = [clip(left, 0.87, 2.87), clip(right, 11.1, 17.4)];

/** Seven seconds of sounds, each `[samples, when, decibels]`. */
function mix(sounds, noise) {
  const random = seeded(1);
  const mixed = Float32Array.from({ length: 7 * 24_000 }, () => noise * (random() - 0.5));
  for (const [samples, when, decibels = 0] of sounds)
    samples.forEach((x, i) => (mixed[Math.round(when * 24_000) + i] += x * 10 ** (decibels / 20)));
  return mixed;
}

/** An engine whose model never answers. `hear` gives the times at which each is said to talk. */
function listening() {
  const heard = [];
  const engine = new Engine({ step: () => new Promise(() => {}) }, (message) => {
    if (message.type === 'faces') heard.push(message);
  });
  function hear({ user = [], agent = [], seconds = 7 }) {
    const [a, b] = [mix(user, 1e-3), mix(agent, 0)];
    for (let at = 0; at < seconds * 24_000; at += 480)
      engine.hear({ time: at / 24_000, a: a.slice(at, at + 480), b: b.slice(at, at + 480) });
    const hops = heard.splice(0);
    const times = (who) => hops.filter(({ talking }) => talking[who]).map(({ time }) => time);
    return { user: times('a'), agent: times('b') };
  }
  return { engine, hear };
}

test.for([
  [-20, 0.1],
  [-20, 0.25],
  [-30, 0.2],
  [-40, 0.2],
])("the agent's echo, at %d dB and %d s late, is not the user", ([decibels, late]) => {
  const heard = listening().hear({ agent: [[reply, 0.5]], user: [[reply, 0.5 + late, decibels]] });
  expect(heard.agent.length).toBeGreaterThan(200);
  expect(heard.user).toEqual([]);
});

test.for([
  [0, 1, -Infinity],
  [-20, 4, -Infinity],
  [-5, 4, -20],
])('a user at %d dB who cuts in at %d s, over echo at %d dB, is noticed', ([level, when, echo]) => {
  const user = [
    [question, when, level],
    [reply, 0.6, echo],
  ];
  const [noticed] = listening().hear({ agent: [[reply, 0.5]], user }).user;
  expect(noticed).toBeGreaterThan(when);
  expect(noticed).toBeLessThan(when + 0.3);
});

test('speech that begins with the very first sample is noticed at once', () => {
  const { agent } = listening().hear({ agent: [[clip(right, 11.2, 13), 0]], seconds: 1 });
  expect(agent[0]).toBeLessThan(0.1);
});

test('whoever was talking at a stop is not talking at the next start', () => {
  const { engine, hear } = listening();
  expect(hear({ user: [[question, 0.5]], seconds: 1 }).user.at(-1)).toBe(0.98);
  engine.restart();
  expect(hear({ seconds: 1 }).user).toEqual([]);
});
