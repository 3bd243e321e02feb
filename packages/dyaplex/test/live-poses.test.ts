import { axisAngleToQuat, createMotion } from '@dyad/smplx';
import { seeded } from '@dyad/testing';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Poses } from '../src/live/poses.js';
import { Track } from '../src/live/track.js';

/** Plays steps whose keys are their own times. `lateness` is each step's, past the end of its sound. */
function play(seconds, lateness, hertz = 60) {
  const track = new Track<number>(0.08, (from, to, share) => from + share * (to - from));
  const shown = [];
  for (let tick = 0, step = 0; tick < seconds * hertz; tick++) {
    const now = tick / hertz;
    for (; (step + 1) * 0.08 + lateness(step) <= now; step++)
      for (const time of [step * 0.08, step * 0.08 + 0.04]) track.add(time, time);
    const { time, key } = track.at(now) ?? {};
    if (key !== undefined)
      shown.push({ now, time, key, advance: (key - shown.at(-1)?.key) * hertz });
  }
  return { shown, track };
}

describe('a track', () => {
  test.for([30, 60, 144])(
    'plays steady bursts at an even pace and a small delay, at %d Hz',
    (hertz) => {
      for (const { now, time, key, advance } of play(10, () => 0.01, hertz).shown.slice(hertz)) {
        expect(key).toBeCloseTo(time, 9);
        expect(advance).toBeGreaterThan(0.95);
        expect(advance).toBeLessThan(1.05);
        // The frame, the one key that interpolation needs ahead, the lateness and the margin.
        expect(now - time).toBeLessThanOrEqual(0.08 + 0.04 + 0.01 + 0.01);
      }
    },
  );

  test('never goes back, whatever the lateness', () => {
    fc.assert(
      fc.property(fc.integer(), fc.double({ min: 0, max: 1, noNaN: true }), (seed, most) => {
        const { shown } = play(8, (step) => most * seeded(seed + step * 7919)());
        expect(Math.min(...shown.slice(1).map(({ advance }) => advance))).toBeGreaterThan(-1e-9);
        expect(shown.at(-1).key).toBeGreaterThan(6.7);
      }),
      { seed: 1, numRuns: 30 },
    );
  });

  test('holds through a stall, and has caught up five seconds later', () => {
    const { shown } = play(9, (step) => (step === 25 ? 1 : 0.01));
    expect(shown.find(({ now }) => now > 3).key).toBeCloseTo(1.96);
    expect(9 - shown.at(-1).key).toBeLessThan(0.17);
  });

  test('is on time at once after a pause through which the clock ran on', () => {
    const track = new Track<number>(0.02, (from, to, share) => from + share * (to - from));
    let now = 0;
    for (; now < 60.2; now += 0.02) {
      if (now < 1 || now > 60) track.add(now - 0.03, now - 0.03);
      track.at(now);
    }
    expect(now - track.at(now).key).toBeLessThan(0.06);
  });

  test('waits for a loudspeaker that is far behind, and keeps only two seconds', () => {
    const { shown, track } = play(60, () => -0.3);
    expect(shown.at(-1).key).toBeCloseTo(shown.at(-1).now, 9);
    expect(track.length).toBeLessThan(54);
  });
});

describe('poses', () => {
  const rest = createMotion(1, 25);
  const turnOf = ({ motion }) => 2 * Math.asin(motion.rotations[1]);
  /** B turned by one radian with an open mouth, for good. */
  function turned() {
    const poses = new Poses(rest, 1);
    const b = createMotion(2, 25);
    for (const at of [0, 220]) axisAngleToQuat(b.rotations, at, [0, 1, 0], 0);
    poses.running = true;
    poses.at(0, 0);
    poses.addStep({ time: 0, b });
    poses.addFaces(0, { a: new Float32Array(4), b: Float32Array.of(1, 0, 0, 0) });
    return poses;
  }

  test('are at rest until the first step', () => {
    const pose = new Poses(rest, 1).at(0, 0);
    expect(pose.motion).toEqual(rest);
    expect(pose.motion).not.toBe(rest);
    expect([...pose.face, ...pose.user.face]).toEqual(Array(8).fill(0));
  });

  test('ease to any intensity, and to exactly the resting pose at zero, while the mouth goes on', () => {
    const poses = turned();
    expect(turnOf(poses.at(1, 0.1))).toBeCloseTo(0.25);
    expect(turnOf(poses.at(1, 1))).toBeCloseTo(1);
    poses.intensity = 0.5;
    expect(turnOf(poses.at(1, 1.1))).toBeCloseTo(0.75);
    expect(turnOf(poses.at(1, 2))).toBeCloseTo(0.5);
    poses.intensity = 0;
    expect(poses.at(1, 3).motion).toEqual(rest);
    expect(poses.at(1, 3).face[0]).toBe(1);
  });

  test('come to rest with a shut mouth after a stop, though the audio clock stands still', () => {
    const poses = turned();
    poses.at(1, 1);
    poses.running = false;
    expect(poses.at(1, 1.2).face[0]).toBeCloseTo(0.5);
    expect(poses.at(1, 2)).toMatchObject({ motion: rest, face: new Float32Array(4) });
  });
});
