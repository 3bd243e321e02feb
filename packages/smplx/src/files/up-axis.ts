// Neither BVH nor .npz says which way is up, so it is read from how the body stands.
import { type ReadonlyQuat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import { direction, legLength } from '../bones.js';
import { JOINT } from '../joints.js';

const HALF = Math.SQRT1_2;

/** Each axis, and the rotation that takes it to +Y. */
export const AXES = {
  y: { vector: [0, 1, 0], toY: [0, 0, 0, 1] },
  z: { vector: [0, 0, 1], toY: [-HALF, 0, 0, HALF] },
  x: { vector: [1, 0, 0], toY: [0, 0, HALF, HALF] },
  '-y': { vector: [0, -1, 0], toY: [1, 0, 0, 0] },
  '-z': { vector: [0, 0, -1], toY: [HALF, 0, 0, HALF] },
  '-x': { vector: [-1, 0, 0], toY: [0, 0, -HALF, HALF] },
} satisfies Record<string, { vector: ReadonlyVec3; toY: ReadonlyQuat }>;

export type Axis = keyof typeof AXES;

/** One pose, as the world position of each of our joints. */
export type Figure = (joint: number) => ReadonlyVec3;

/** Enough frames to judge a clip by. */
const SAMPLES = 200;
/** Heights above zero, in leg lengths: of standing ankles, and of hips that lie, swim or do a handstand. */
const STANDING_ANKLES = [-0.1, 0.3];
const LYING_HIPS = [0.05, 1.6];
/** The share of a clip for which someone stands before a fall, at the least. */
const BRIEFLY = 0.05;

export function spreadFrames(frames: number): number[] {
  const length = Math.min(frames, SAMPLES);
  return Array.from({ length }, (_, i) => Math.floor((i * frames) / length));
}

type Part = 'ankle' | 'hip' | 'shoulder';

/** The point between the left and the right joint of a name. */
export function between(figure: Figure, part: Part): vec3 {
  return vec3.lerp([0, 0, 0], figure(JOINT[`left_${part}`]), figure(JOINT[`right_${part}`]), 0.5);
}

/** The axis that the body lies along on average, from ankles to shoulders, if there is one. */
export function bodyAxis(figures: readonly Figure[]): Axis | undefined {
  const sum = vec3.create();
  for (const figure of figures)
    vec3.add(sum, sum, direction(between(figure, 'ankle'), between(figure, 'shoulder')));
  return (Object.keys(AXES) as Axis[]).find(
    (axis) => vec3.dot(sum, AXES[axis].vector) > HALF * figures.length,
  );
}

/**
 * The axis that a person stands along, or nothing where the poses leave it open: they tumble, or
 * could as well be lying or upside down over the floor of the `usual` axis.
 */
export function findUpAxis(figures: readonly Figure[], usual: Axis): Axis | undefined {
  const shareThat = (test: (figure: Figure, up: ReadonlyVec3) => boolean, axis: Axis): number =>
    figures.filter((figure) => test(figure, AXES[axis].vector)).length / figures.length;
  const along = bodyAxis(figures);
  const seemsToStand = along !== undefined && shareThat(standsOnFloor, along) > 0.5;
  if (seemsToStand && along === usual) return along;
  // Whoever falls where they stood has their feet at zero along the body, and seems to stand too.
  const rival = [usual, 'y' as const, 'z' as const].find(
    (axis) => axis !== along && shareThat(standsOnFloor, axis) > BRIEFLY,
  );
  if (rival) return seemsToStand ? undefined : rival;
  return seemsToStand || along === usual || shareThat(isOverFloor, usual) <= 0.5
    ? along
    : undefined;
}

function isWithin([low, high]: number[], figure: Figure, part: Part, up: ReadonlyVec3): boolean {
  const height = vec3.dot(between(figure, part), up) / legLength(figure);
  return height > low && height < high;
}

function standsOnFloor(figure: Figure, up: ReadonlyVec3): boolean {
  const rises = (from: Part): boolean =>
    vec3.dot(direction(between(figure, from), between(figure, 'shoulder')), up) > HALF;
  return rises('ankle') && rises('hip') && isWithin(STANDING_ANKLES, figure, 'ankle', up);
}

const isOverFloor = (figure: Figure, up: ReadonlyVec3): boolean =>
  isWithin(LYING_HIPS, figure, 'hip', up) && vec3.dot(between(figure, 'shoulder'), up) > 0;
