// Semantic gestures (4.4.3): movements that must happen at given times, as poses or as codes.
import { codeParts } from '@dyad/rvq-vae';
import { checkMotion, dotQuats, POSE_SIZE, resampleMotion, type Motion } from '@dyad/smplx';
import { BODY_PARTS, bodyTrack, PART_NAMES, type BodyPart } from './body.js';
import { codeTrack } from './examples.js';
import type { FlowModel } from './model.js';
import { emptyTrack, sliceTrack, type Span, type Track } from './tracks.js';
import { namedGesture, type GestureName } from './vocabulary.js';

export interface Gesture {
  /** One of dyad's own by name, or any motion. Its pelvis and legs are not used. */
  motion: GestureName | Motion;
  /** The second of its first frame. The model starts to move towards it before. */
  at: number;
  /** The parts to follow; by default, those that it moves. */
  parts?: readonly BodyPart[];
}

export interface PlacedGesture extends Required<Gesture> {
  motion: Motion;
  end: number;
}

/** An arm and its hand go together: a pointing hand keeps its shape while the arm moves. */
const LIMBS: BodyPart[][] = [
  ['spine'],
  ['head'],
  ['leftArm', 'leftHand'],
  ['rightArm', 'rightHand'],
];
const AT_REST = [0, 0, 0, 1];
/** Seconds by which two gestures may overlap through rounding alone. */
const SLACK = 1e-6;

/**
 * The limbs that a motion moves, or all of them if it is one held pose. A part in the rest pose
 * throughout is left out, since that is what a file without fingers gives.
 */
export function posedParts({ rotations, frames, valid }: Motion): BodyPart[] {
  const starts = [...Array(frames).keys()]
    .filter((frame) => valid?.[frame] !== 0)
    .map((frame) => frame * POSE_SIZE);
  const leaves = (part: BodyPart, pose: 'rest' | 'first'): boolean =>
    BODY_PARTS[part].some((joint) => {
      const from = pose === 'rest' ? AT_REST : rotations.subarray(starts[0] + 4 * joint);
      return starts.some(
        (start) => Math.abs(dotQuats(rotations, start + 4 * joint, from, 0)) < 1 - 1e-6,
      );
    });
  const moving = LIMBS.filter((limb) => limb.some((part) => leaves(part, 'first')));
  return (moving.length > 0 ? moving : LIMBS).flat().filter((part) => leaves(part, 'rest'));
}

export function placeGesture({ motion: source, at, parts: chosen }: Gesture): PlacedGesture {
  const motion = typeof source === 'string' ? namedGesture(source) : source;
  checkMotion(motion);
  const parts = chosen ?? posedParts(motion);
  const unknown = parts.find((part) => !PART_NAMES.includes(part));
  if (unknown)
    throw new Error(`There is no part "${unknown}"; choose from ${PART_NAMES.join(', ')}.`);
  if (parts.length === 0 || motion.frames === 0) {
    throw new Error(`The gesture at ${at} s does not pose the upper body; give one that does.`);
  }
  return { motion, at, parts, end: at + (motion.frames - 1) / motion.fps };
}

/** Whether two gestures want one part at one time. One may start as the other ends. */
export function clash(p: PlacedGesture, q: PlacedGesture): boolean {
  const isWithin = (one: PlacedGesture, other: PlacedGesture): boolean =>
    one.at >= other.at && one.at < other.end - SLACK;
  return (
    (p.at === q.at || isWithin(p, q) || isWithin(q, p)) &&
    p.parts.some((part) => q.parts.includes(part))
  );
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
    if (motion.valid?.includes(1) === false) {
      throw new Error(
        `The gesture at ${at} s has no valid frame at the model's ${fps} fps; give one with fewer gaps.`,
      );
    }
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
