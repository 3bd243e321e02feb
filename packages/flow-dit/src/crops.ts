// Training crops, with conditions hidden in the ways that they will be missing in use.
import { cropDrawer, type Random } from '@dyad/core-tensor';
import { PART_WIDTHS } from './body.js';
import { partsOf, type Condition, type FlowConfig } from './config.js';
import { toLevels } from './dynamism.js';
import type { FlowExample } from './examples.js';
import { shiftTime, type Crop } from './flow.js';
import {
  ease,
  emptyTrack,
  joinTracks,
  rowOf,
  sliceTrack,
  trackOf,
  type Track,
  type Tracks,
} from './tracks.js';

/** An example that stays on disk, and gives a stretch of one track at a time. */
export interface StoredExample extends Omit<FlowExample, 'tracks'> {
  cut(name: string, start: number, frames: number): Track;
}

export type Examples = readonly (FlowExample | StoredExample)[];

/** The whole track by default. */
export function cutTrack(
  example: Examples[number],
  name: string,
  start = 0,
  frames = example.frames,
): Track {
  if ('cut' in example) return example.cut(name, start, frames);
  return sliceTrack(example.tracks[name], start, frames);
}

/** The chance that a condition in parts is shown whole. */
const ALL_PARTS = 0.2;
const SPLICE_SECONDS = [0.4, 3];
const SPLICE_FADE_SECONDS = 0.6;

export function drawNoise(frames: number, width: number, random: Random): Track {
  return trackOf(frames, width, () => random.normal());
}

/** Whether each column is among a few parts, at least one. */
function drawParts(parts: readonly number[], random: Random): boolean[] {
  // One or two parts, as in a nod or a wave, are common.
  const share = random.next() < ALL_PARTS ? 1 : random.next() ** 2;
  const certain = random.integer(parts.length);
  return parts.flatMap((width, part) =>
    Array<boolean>(width).fill(part === certain || random.next() < share),
  );
}

/** Condition dropout, and the temporal dropping of 4.4.3. */
function hide(track: Track, spec: Condition, random: Random): Track | undefined {
  if (random.next() < spec.dropout) return undefined;
  if (!spec.temporalDrop) return track;
  const { rate, run } = spec.temporalDrop;
  const shown = emptyTrack(track.frames, track.width);
  for (let frame = 0; frame < track.frames;) {
    const end = Math.min(track.frames, frame + 1 + random.integer(2 * run - 1));
    const kept = random.next() < rate ? [] : drawParts(partsOf(spec), random);
    for (; frame < end; frame++) {
      rowOf(shown, frame).set(rowOf(track, frame).map((value, c) => (kept[c] ? value : NaN)));
    }
  }
  return shown;
}

/**
 * Fades some of the body's parts into a clip for a while, and gives that while as the gesture. The
 * fades are not given, so the model learns to prepare for a gesture and to come back from it.
 */
export function splice(
  body: Track,
  clip: Track,
  fps: number,
  random: Random,
): Record<'body' | 'gesture', Track> {
  const { frames, width } = body;
  const wanted = Math.max(1, Math.round(random.uniform(...SPLICE_SECONDS) * fps));
  const length = Math.min(clip.frames, wanted);
  const start = 1 - length + random.integer(frames + length - 1);
  const first = random.integer(clip.frames - length + 1);
  const parts = drawParts(PART_WIDTHS, random);
  const pose = (frame: number, column: number): number => {
    const at = Math.max(0, Math.min(clip.frames - 1, first + frame - start));
    return parts[column] ? clip.values[at * width + column] : NaN;
  };
  const outside = (frame: number): number => Math.max(start - frame, frame - start - length + 1);
  return {
    body: trackOf(frames, width, (frame, column) => {
      const [own, other] = [body.values[frame * width + column], pose(frame, column)];
      const share = ease(1 - outside(frame) / (SPLICE_FADE_SECONDS * fps));
      return Number.isNaN(other) ? own : own + share * (other - own);
    }),
    gesture: trackOf(frames, width, (frame, column) =>
      outside(frame) > 0 ? NaN : pose(frame, column),
    ),
  };
}

/** The configuration must have its thresholds. A batch's times are spread evenly, which steadies its loss. */
export function batchDrawer(
  config: FlowConfig,
  examples: Examples,
  gestures: readonly FlowExample[] = [],
): (count: number, random: Random) => Crop[] {
  const { frames } = config;
  if (!examples.some((example) => example.frames >= frames)) {
    throw new Error(
      `No conversation lasts a window of ${(frames / config.fps).toFixed(1)} s; give longer ones, or lower "frames".`,
    );
  }
  const drawPlace = cropDrawer(
    examples.map((example) => example.frames),
    frames,
  );
  const meanWeight = examples.reduce((sum, { weight = 1 }) => sum + weight, 0) / examples.length;

  const drawCrop = (random: Random, uniform: number): Crop => {
    const { index, start } = drawPlace(random);
    const { weight = 1 } = examples[index];
    const cut = (name: string): Track =>
      cutTrack(examples[index], name === 'gesture' ? 'body' : name, start, frames);
    const isUnguided = random.next() < config.dropout;
    const conditions: Tracks = {};
    for (const [name, spec] of Object.entries(config.conditions)) {
      const shown = isUnguided && spec.guided ? undefined : hide(cut(name), spec, random);
      const thresholds = spec.kind === 'levels' && spec.thresholds;
      conditions[name] = shown && thresholds ? toLevels(shown, thresholds) : shown;
    }
    const outputs = config.generates.map(cut);
    const maybeSplice = (body?: Track): ReturnType<typeof splice> | undefined => {
      if (!body || gestures.length === 0 || random.next() >= config.splices) return undefined;
      return splice(
        body,
        gestures[random.integer(gestures.length)].tracks.body,
        config.fps,
        random,
      );
    };
    const at = config.generates.indexOf('body');
    const spliced = maybeSplice(outputs[at]);
    if (spliced) {
      [outputs[at], conditions.gesture] = [spliced.body, spliced.gesture];
      // They describe the body as it was.
      conditions.gestureCodes = undefined;
    }
    // A partner may be directed too, which must not throw this person.
    conditions.partnerBody &&= maybeSplice(conditions.partnerBody)?.body ?? conditions.partnerBody;
    const target = joinTracks(outputs);
    const noise = drawNoise(frames, target.width, random);
    return {
      target,
      conditions,
      noise,
      time: shiftTime(uniform, config),
      weight: weight / meanWeight,
    };
  };
  return (count, random) =>
    Array.from({ length: count }, (_, row) => drawCrop(random, (row + random.next()) / count));
}
