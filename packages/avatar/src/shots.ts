import { lookAt, type Camera, type Vector } from '@dyad/gaussian-splat';

/** Both people to the hips, both whole, or one's head and shoulders. */
export type Shot = 'both' | 'full' | 'a' | 'b';

export interface Framing {
  /** `both` by default. */
  shot?: Shot;
  /** Degrees round to the viewer's right, and up. */
  orbit?: readonly number[];
}

/** Degrees from top to bottom. A long lens is kind to faces. */
const PORTRAIT_LENS = 22;

/** A fixed camera for two people, whose eyes are where `moments` have them on average. */
export function framePeople(
  moments: readonly Record<'a' | 'b', Vector>[],
  size: { width: number; height: number },
  { shot = 'both', orbit: [round = 0, rise = 0] = [] }: Framing = {},
): Camera {
  const [a, b] = (['a', 'b'] as const).map((who) =>
    [0, 1, 2].map((i) => moments.reduce((sum, at) => sum + at[who][i], 0) / moments.length),
  );
  const [x, z] = [(a[0] + b[0]) / 2, (a[2] + b[2]) / 2];
  const [top, wide] = [Math.max(a[1], b[1]) + 0.25, Math.abs(a[0] - b[0]) + 0.85];
  // The point looked at, the metres across and up that must fit, and the degrees round.
  const shots: Record<Shot, [Vector, number, number, number]> = {
    both: [[x, top - 0.62, z], wide, 1.24, 0],
    full: [[x, top / 2 - 0.05, z], wide, top + 0.15, 0],
    a: [[a[0], a[1] - 0.16, a[2]], 0.7, 0.76, 50],
    b: [[b[0], b[1] - 0.16, b[2]], 0.7, 0.76, -50],
  };
  const [target, across, tall, angle] = shots[shot];
  const half = Math.max(tall, (across * size.height) / size.width) / 2;
  const distance = half / Math.tan((PORTRAIT_LENS * Math.PI) / 360);
  const [yaw, pitch] = [angle + round, Math.max(-89.9, Math.min(4 + rise, 89.9))].map(
    (degrees) => (degrees * Math.PI) / 180,
  );
  const eye: Vector = [
    target[0] + distance * Math.cos(pitch) * Math.sin(yaw),
    target[1] + distance * Math.sin(pitch),
    target[2] + distance * Math.cos(pitch) * Math.cos(yaw),
  ];
  return lookAt({ ...size, target, eye, fieldOfView: PORTRAIT_LENS });
}
