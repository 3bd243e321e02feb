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
/** Heights above zero, in leg lengths, of the ankles when standing and of the hips when lying. */
const STANDING_ANKLES = [-0.1, 0.3];
const LYING_HIPS = [0.05, 1];

export function spreadFrames(frames: number): number[] {
  const length = Math.min(frames, SAMPLES);
  return Array.from({ length }, (_, i) => Math.floor((i * frames) / length));
}

/** The point between the left and the right joint of a name. */
export function between(figure: Figure, part: 'ankle' | 'hip' | 'shoulder'): vec3 {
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
 * could as well be lying on the floor of the `usual` axis.
 */
export function findUpAxis(figures: readonly Figure[], usual: Axis): Axis | undefined {
  const along = bodyAxis(figures);
  if (!along || vec3.dot(AXES[along].vector, AXES[usual].vector) !== 0) return along;
  const isMostlyAt = ([low, high]: number[], part: 'ankle' | 'hip', axis: Axis): boolean => {
    const within = figures.filter((figure) => {
      const height = vec3.dot(between(figure, part), AXES[axis].vector) / legLength(figure);
      return height > low && height < high;
    });
    return within.length > figures.length / 2;
  };
  const stands = isMostlyAt(STANDING_ANKLES, 'ankle', along);
  return stands || !isMostlyAt(LYING_HIPS, 'hip', usual) ? along : undefined;
}
