// Semantic gestures (4.4.3): movements that must happen at given times, as poses or as codes.
import { codeParts } from '@dyad/rvq-vae';
import { checkMotion, resampleMotion, type Motion } from '@dyad/smplx';
import { BODY_PARTS, bodyTrack, PART_NAMES, type BodyPart } from './body.js';
import { codeTrack } from './examples.js';
import type { FlowModel } from './model.js';
import { emptyTrack, sliceTrack, type Span, type Track } from './tracks.js';
import { namedGesture, posedParts, type GestureName } from './vocabulary.js';

export interface Gesture {
  /** One of dyad's own by name, or any motion. Its pelvis and legs are not used. */
  motion: GestureName | Motion;
  /** The second of its first frame. The model starts to move towards it before. */
  at: number;
  /** The parts to follow; by default, those that it does not leave at rest. */
  parts?: readonly BodyPart[];
}

export interface PlacedGesture extends Required<Gesture> {
  motion: Motion;
  end: number;
}

export function placeGesture({ motion: source, at, parts: chosen }: Gesture): PlacedGesture {
  const motion = typeof source === 'string' ? namedGesture(source) : source;
  checkMotion(motion);
  const parts = chosen ?? posedParts(motion);
  const unknown = parts.find((part) => !PART_NAMES.includes(part));
  if (unknown)
    throw new Error(`There is no part "${unknown}"; choose from ${PART_NAMES.join(', ')}.`);
  if (parts.length === 0 || motion.frames === 0 || motion.valid?.includes(1) === false) {
    throw new Error(`The gesture at ${at} s does not pose the upper body; give one that does.`);
  }
  return { motion, at, parts, end: at + (motion.frames - 1) / motion.fps };
}

/** Whether two gestures want one part at one time. */
export function clash(p: PlacedGesture, q: PlacedGesture): boolean {
  return p.at <= q.end && q.at <= p.end && p.parts.some((part) => q.parts.includes(part));
}

/** In order of time, each starting within a recording of `seconds`. */
export function placeGestures(gestures: readonly Gesture[], seconds: number): PlacedGesture[] {
  const placed = gestures.map(placeGesture).sort((p, q) => p.at - q.at);
  let running: PlacedGesture[] = [];
  for (const gesture of placed) {
    const { at } = gesture;
    if (!(at >= 0 && at < seconds)) {
      throw new Error(
        `A gesture starts at ${at} s, and the audio lasts ${seconds.toFixed(1)} s; give a time within it.`,
      );
    }
    running = running.filter(({ end }) => end >= at);
    const earlier = running.find((other) => clash(other, gesture));
    if (earlier) {
      throw new Error(
        `The gesture at ${earlier.at} s lasts until ${earlier.end.toFixed(2)} s, and the one at ${at} s needs the same part of the body; move them apart.`,
      );
    }
    running.push(gesture);
  }
  return placed;
}

/** One of a model's two gesture conditions, for any window of a recording. */
export async function gestureCondition(
  { config, codec }: FlowModel,
  name: string,
  gestures: readonly PlacedGesture[],
): Promise<(span: Span) => Track> {
  const { fps } = config;
  const clips: { first: number; track: Track }[] = [];
  for (const { motion: source, at, parts } of gestures) {
    const motion = resampleMotion(source, fps);
    let track = bodyTrack(motion, parts);
    if (name === 'gestureCodes' && codec) {
      const joints = new Set<number>(parts.flatMap((part) => BODY_PARTS[part]));
      const isGiven = codeParts(codec.config).map((part) => part.joints.some((j) => joints.has(j)));
      if (!isGiven.includes(true)) {
        throw new Error(
          `The model's codec has no codes for the gesture at ${at} s; give one with other parts.`,
        );
      }
      track = await codeTrack(codec, motion);
      track.values = track.values.map((code, i) => (isGiven[i % isGiven.length] ? code : NaN));
    }
    clips.push({ first: Math.round(at * fps), track });
  }
  return ({ start, frames }) => {
    const window = emptyTrack(frames, config.conditions[name].width);
    for (const { first, track } of clips) {
      if (first >= start + frames || first + track.frames <= start) continue;
      sliceTrack(track, start - first, frames).values.forEach((value, i) => {
        if (!Number.isNaN(value)) window.values[i] = value;
      });
    }
    return window;
  };
}
