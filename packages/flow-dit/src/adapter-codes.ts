// Between an adapter's codes and the rest: a recording's labels on one side, a direction on the other.
import type { Motion } from '@dyad/smplx';
import type { AdapterConfig, Codes } from './adapter.js';
import type { Direction } from './direction.js';
import { checkEmotion, type Performer } from './examples.js';
import { clash, placeGesture, type PlacedGesture } from './gestures.js';
import { sampleCurve, type Curve } from './tracks.js';
import { findGesture } from './vocabulary.js';

/** A curve is averaged over this many points of each code's stretch. */
const POINTS = 30;

/** The first `length` codes of a recorded person. Those of a curve or labels that it lacks are unknown. */
export function codesOf(
  { curves, gestures }: Performer,
  config: AdapterConfig,
  length: number,
): Codes {
  const { rate } = config;
  const codes: Codes = {};
  for (const name of ['arousal', 'valence'] as const) {
    const [buckets, curve] = [config[name], curves?.[name]];
    if (!buckets) continue;
    codes[name] = new Int32Array(length).map((_, code) => {
      if (curve === undefined) return -1;
      const stretch = sampleCurve(curve, {
        start: code * POINTS,
        frames: POINTS,
        fps: rate * POINTS,
      });
      checkEmotion(name, stretch);
      const mean = stretch.values.reduce((sum, value) => sum + value) / POINTS;
      return Number.isNaN(mean)
        ? -1
        : Math.max(0, Math.min(buckets - 1, Math.floor(((mean + 1) / 2) * buckets)));
    });
  }
  if (config.gestures) {
    codes.gestures = new Int32Array(length).fill(gestures ? 0 : -1);
    for (const { name, start, end } of gestures ?? []) {
      // A gesture between two codes' middles still gets one of them.
      const first = Math.max(
        0,
        Math.min(Math.round(start * rate), Math.floor(((start + end) / 2) * rate)),
      );
      const code = config.gestures.indexOf(name) + 1;
      codes.gestures.fill(code, first, Math.max(first + 1, Math.round(end * rate)));
    }
  }
  return codes;
}

/**
 * An adapter's codes as controls. A run of one gesture code plays that gesture once, unless an earlier
 * one still has the same part of the body. `vocabulary` adds to dyad's own gestures, or replaces them.
 */
export function directionFrom(
  codes: Codes,
  config: AdapterConfig,
  vocabulary: Record<string, Motion> = {},
): Direction {
  const { rate } = config;
  const direction: Direction = {};
  for (const name of ['arousal', 'valence'] as const) {
    const [buckets, own] = [config[name], codes[name]];
    if (!buckets || !own) continue;
    direction[name] = Array.from(
      own,
      (code, i) => [(i + 0.5) / rate, (2 * code + 1) / buckets - 1] as const,
    ) satisfies Curve;
  }
  if (!config.gestures || !codes.gestures) return direction;

  // File systems disagree on how they spell accents.
  const given = new Map(
    Object.entries(vocabulary).map(([name, motion]) => [name.normalize(), motion]),
  );
  const motions = config.gestures.map((name) => {
    const motion = given.get(name.normalize()) ?? findGesture(name);
    if (motion) return placeGesture({ motion, at: 0 });
    throw new Error(
      `The adapter predicts the gesture "${name}", which has no motion; add one to the vocabulary.`,
    );
  });
  const gestures: PlacedGesture[] = [];
  let running: PlacedGesture[] = [];
  codes.gestures.forEach((code, i, all) => {
    if (code <= 0 || code === all[i - 1]) return;
    const gesture = { ...motions[code - 1], at: i / rate, end: i / rate + motions[code - 1].end };
    running = running.filter(({ end }) => end >= gesture.at);
    if (running.some((other) => clash(other, gesture))) return;
    running.push(gesture);
    gestures.push(gesture);
  });
  return { ...direction, gestures };
}
