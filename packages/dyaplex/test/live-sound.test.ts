import { concat } from '@dyad/audio';
import { expectClose } from '@dyad/testing';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Capture, MOST_UNREAD_HOPS } from '../src/live/capture.js';
import { PcmStream } from '../src/live/pcm.js';
import { Speaker } from '../src/live/speaker.js';

const tone = (rate, samples, hertz = 440) =>
  Float32Array.from(
    { length: samples },
    (_, i) => 0.5 * Math.sin((2 * Math.PI * hertz * i) / rate),
  );

function cut(values, sizes) {
  const pieces = [];
  for (let at = 0, i = 0; at < values.length; i++)
    pieces.push(values.slice(at, (at += sizes[i % sizes.length])));
  return pieces;
}
const sizes = fc.array(fc.integer({ min: 1, max: 900 }), { minLength: 1, maxLength: 5 });

describe('capture', () => {
  function capturing(rate, acknowledges = true) {
    const hops = [];
    const capture = new Capture(rate, 7, (hop) => {
      hops.push(structuredClone(hop));
      if (acknowledges) capture.acknowledge(1);
    });
    const push = (user, agent = user) => {
      for (let at = 0; at < user.length; at += 128)
        capture.push(user.subarray(at, at + 128), agent.subarray(at, at + 128));
    };
    return { hops, capture, push };
  }

  test.for([16_000, 24_000, 44_100, 48_000])(
    'two seconds at %d Hz, in blocks of 128, are 25 steps of the same tones with no clicks',
    (rate) => {
      const { hops, push } = capturing(rate);
      push(tone(rate, 2 * rate + 128), tone(rate, 2 * rate + 128, 300));
      expectClose(
        hops.map(({ time }) => time),
        Array.from({ length: 100 }, (_, i) => 7 + i / 50),
        1e-9,
      );
      for (const [who, hertz] of [
        ['a', 440],
        ['b', 300],
      ])
        expectClose(
          concat(hops.map((hop) => hop[who])).slice(50),
          tone(24_000, 48_000, hertz).slice(50),
          1e-3,
        );
    },
  );

  test('a worker that reads nothing is sent one second, and then sound of the present', () => {
    const { hops, capture, push } = capturing(24_000, false);
    push(tone(24_000, 10 * 24_000));
    expect(hops).toHaveLength(MOST_UNREAD_HOPS);
    capture.acknowledge(1);
    push(tone(24_000, 24_000));
    expect(hops).toHaveLength(MOST_UNREAD_HOPS + 1);
    expect(hops.at(-1).time).toBeCloseTo(17);
  });

  test('a sample that is not finite is heard as silence', () => {
    const { hops, push } = capturing(48_000);
    push(tone(48_000, 4800).fill(NaN, 100, 101).fill(Infinity, 900, 901));
    expect(concat(hops.map(({ a }) => a)).every((x) => Math.abs(x) < 1)).toBe(true);
  });
});

describe('the speaker', () => {
  const drain = (speaker, blocks) =>
    concat(
      Array.from({ length: blocks }, () => {
        const block = new Float32Array(128).fill(9);
        speaker.play(block);
        return block;
      }),
    );

  test('plays chunks of any size end to end, and then silence', () => {
    const speech = tone(48_000, 3000);
    fc.assert(
      fc.property(sizes, (sizes) => {
        const speaker = new Speaker();
        for (const chunk of [new Float32Array(), ...cut(speech, sizes)]) speaker.add(chunk);
        expect(drain(speaker, 30)).toEqual(concat([speech, new Float32Array(840)]));
      }),
      { seed: 1, numRuns: 20 },
    );
  });

  test('fades out when interrupted, and plays what comes next', () => {
    const speaker = new Speaker();
    speaker.add(new Float32Array(48_000).fill(1));
    drain(speaker, 3);
    speaker.interrupt();
    speaker.add(Float32Array.of(0.5));
    const after = drain(speaker, 4);
    expectClose(
      after.slice(0, 256),
      Array.from({ length: 256 }, (_, i) => 1 - (i + 1) / 256),
      1e-6,
    );
    expect([...after.slice(256)]).toEqual([0.5, ...Array(255).fill(0)]);
  });
});

describe('speech', () => {
  test('as floats, integers or bytes, cut anywhere and at any rate, is the same tone', () => {
    fc.assert(
      fc.property(sizes, fc.constantFrom(8000, 22_050, 24_000, 48_000), (sizes, rate) => {
        const floats = tone(rate, rate / 5);
        const integers = Int16Array.from(floats, (x) => Math.round(32768 * x));
        for (const whole of [floats, integers, new Uint8Array(integers.buffer)]) {
          const stream = new PcmStream(48_000);
          const played = concat(cut(whole, sizes).map((chunk) => stream.push(chunk, rate)));
          expectClose(played.slice(200, 9400), tone(48_000, 9400).slice(200), 1e-3);
        }
      }),
      { seed: 1, numRuns: 6 },
    );
  });

  test('that was refused can be sent again, though it ends in half a sample', () => {
    const bytes = new Uint8Array(Int16Array.from(tone(24_000, 900), (x) => 32_768 * x).buffer);
    const [first, second] = [bytes.subarray(0, 901), bytes.subarray(901)];
    const stream = new PcmStream(48_000);
    expect(() => stream.push(first, 24)).toThrow('sample rate');
    expect(() => stream.push(first, 24_000, 600)).toThrow('600 s is the most');
    const played = concat([first, second].map((chunk) => stream.push(chunk, 24_000)));
    expect(played).toEqual(new PcmStream(48_000).push(bytes, 24_000));
  });

  test('loses nothing when its rate changes, and is never the array that was given', () => {
    const stream = new PcmStream(48_000);
    const last = tone(48_000, 4800);
    const played = [stream.push(tone(16_000, 1600), 16_000), stream.push(last, 48_000)];
    expect(concat(played)).toHaveLength(9600);
    expect(stream.push(last, 48_000).buffer).not.toBe(last.buffer);
  });

  test.for([
    [Float32Array.of(12_000, -9000), 24_000, 'Int16Array'],
    [Float32Array.of(NaN), 24_000, 'NaN'],
    ['UklGRg==', 24_000, 'base64'],
    [new Float32Array(8), undefined, 'sample rate'],
    [new Float32Array(8), 24, 'sample rate'],
  ])('that cannot be played is refused by its cause (%#)', ([chunk, rate, cause]) => {
    expect(() => new PcmStream(48_000).push(chunk, rate)).toThrow(cause);
  });
});
