// An animator's controls (4.4), as a model's conditions. One that no model can follow is an error.
import { DYNAMISMS, GESTURES, isCurve, type Condition } from './config.js';
import { toLevels } from './dynamism.js';
import { gestureCondition, placeGestures, type Gesture } from './gestures.js';
import type { FlowModel } from './model.js';
import { joinTracks, sampleCurve, type Curve, type Span, type Track } from './tracks.js';

/** The columns of the dynamisms that have several. */
const AXES: Record<string, string[] | undefined> = {
  head: ['headPitch', 'headYaw', 'headRoll'],
  gaze: ['gazePitch', 'gazeYaw'],
};
/** The level of an axis about which nothing is said while another is set. */
const MIDDLING = 0.5;

/** What one person is asked to do. Whatever is left out, the model decides. */
export interface Direction {
  /** From 0, as still as anyone in the corpus, to 1, as lively. It sets every dynamism. */
  expressivity?: Curve;
  /** The same for one: `head` (or `headPitch`, `headYaw`, `headRoll`), `arms`, `brows`, `mouth`, `gaze`. */
  dynamism?: Record<string, Curve | undefined>;
  /** From -1 to 1. */
  arousal?: Curve;
  valence?: Curve;
  gestures?: readonly Gesture[];
  /** For conditions of your own, in the units of the corpus's curves of those names. */
  curves?: Record<string, Curve | undefined>;
}

export const CONTROLS: string[] = [
  'expressivity',
  'dynamism',
  'arousal',
  'valence',
  'gestures',
  'curves',
] satisfies (keyof Direction)[];

/** For each condition that a direction sets, its track over any span. */
export type Cues = [name: string, trackOver: (span: Span) => Track][];

/** The cues of each model of a cascade, for a recording of `seconds`. */
export async function cuesFor(
  models: readonly FlowModel[],
  direction: Direction,
  seconds: number,
): Promise<Cues[]> {
  checkDirection(models, direction);
  const { dynamism = {}, arousal, valence } = direction;
  const curves: Direction['curves'] = { ...direction.curves, ...defined({ arousal, valence }) };
  const gestures = placeGestures(direction.gestures ?? [], seconds);
  const all: Cues[] = [];
  for (const model of models) {
    const overall = direction.expressivity ?? model.config.expressivity;
    const cues: Cues = [];
    for (const [name, spec] of Object.entries(model.config.conditions)) {
      const curve = Object.hasOwn(curves, name) ? curves[name] : undefined;
      if (GESTURES.includes(name)) {
        if (gestures.length > 0) cues.push([name, await gestureCondition(model, name, gestures)]);
      } else if (DYNAMISMS.includes(name) && spec.kind === 'levels') {
        const levels = (AXES[name] ?? [name]).map(
          (axis) => dynamism[axis] ?? dynamism[name] ?? overall,
        );
        if (levels.every((level) => level === undefined)) continue;
        cues.push([name, (span) => levelTrack(levels, spec.buckets, span)]);
      } else if (curve !== undefined) {
        cues.push([name, (span) => bucketed(sampleCurve(curve, span), spec)]);
      }
    }
    all.push(cues);
  }
  return all;
}

function levelTrack(levels: (Curve | undefined)[], buckets: number, span: Span): Track {
  const track = joinTracks(levels.map((level) => sampleCurve(level ?? MIDDLING, span)));
  return { ...track, values: track.values.map((level) => level * (buckets - 1)) };
}

const bucketed = (track: Track, spec: Condition): Track =>
  spec.kind === 'levels' && spec.thresholds ? toLevels(track, spec.thresholds) : track;

const defined = <Value>(record: Record<string, Value | undefined>): Record<string, Value> =>
  Object.fromEntries(
    Object.entries(record).filter((entry): entry is [string, Value] => entry[1] !== undefined),
  );

function checkDirection(models: readonly FlowModel[], direction: Direction): void {
  const names = models.flatMap(({ config }) => Object.keys(config.conditions));
  const dynamisms = names
    .filter((name) => DYNAMISMS.includes(name))
    .flatMap((name) => [name, ...(AXES[name] ?? [])]);
  const expectTrained = (control: string, isTrained: boolean): void => {
    if (isTrained) return;
    throw new Error(
      `The model was not trained with ${control} (its conditions are ${[...new Set(names)].join(', ')}); leave that control out, or train a model with it.`,
    );
  };

  const { expressivity, dynamism = {}, arousal, valence, gestures = [], curves = {} } = direction;
  const stray = Object.keys(direction).find((key) => !CONTROLS.includes(key));
  if (stray) throw new Error(`There is no control "${stray}"; check its spelling.`);
  if (gestures.length > 0)
    expectTrained(
      'gestures',
      GESTURES.some((name) => names.includes(name)),
    );
  if (expressivity !== undefined) {
    expectTrained('expressivity', dynamisms.length > 0);
    checkCurve('expressivity', expressivity, 0, 1);
  }
  for (const [name, curve] of Object.entries(defined(dynamism))) {
    expectTrained(`the dynamism "${name}"`, dynamisms.includes(name));
    checkCurve(name, curve, 0, 1);
  }
  for (const [name, curve] of Object.entries({
    ...defined(curves),
    ...defined({ arousal, valence }),
  })) {
    const isEmotion = name === 'arousal' || name === 'valence';
    expectTrained(isEmotion ? name : `a curve "${name}"`, names.includes(name) && isCurve(name));
    checkCurve(name, curve, isEmotion ? -1 : -Infinity, isEmotion ? 1 : Infinity);
  }
}

function checkCurve(name: string, curve: Curve, least: number, most: number): void {
  const points = typeof curve === 'number' ? [[0, curve]] : curve;
  if (!Array.isArray(points) || !points.every(Array.isArray)) {
    throw new Error(
      `The ${name} is ${JSON.stringify(curve).slice(0, 40)}; give a number, or [seconds, value] points.`,
    );
  }
  if (points.length === 0)
    throw new Error(`The curve of ${name} has no points; give at least one.`);
  points.forEach(([time, value], i) => {
    if (!(Number.isFinite(value) && value >= least && value <= most)) {
      const range = Number.isFinite(most) ? `a number from ${least} to ${most}` : 'a finite number';
      throw new Error(`The ${name} is ${value}; give ${range}.`);
    }
    if (!(Number.isFinite(time) && time >= (points[i - 1]?.[0] ?? -Infinity))) {
      throw new Error(
        `The curve of ${name} goes back in time at ${time} s; put its points in order.`,
      );
    }
  });
}
