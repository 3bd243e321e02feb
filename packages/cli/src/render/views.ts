// Where the camera stands.
import { basename, parse } from 'node:path';
import {
  eyeOf,
  frameSphere,
  lookAt,
  type Camera,
  type Sphere,
  type Vector,
} from '@dyad/gaussian-splat';
import { parseCameras } from '../cameras.js';
import { readAs } from '../errors.js';
import type { RenderOptions, Size } from './settings.js';

/** For each up axis: itself, and the side from which the camera looks. */
const AXES: Record<NonNullable<RenderOptions['up']>, [Vector, Vector]> = {
  '-y': [
    [0, -1, 0],
    [0, 0, -1],
  ],
  y: [
    [0, 1, 0],
    [0, 0, 1],
  ],
  '-z': [
    [0, 0, -1],
    [0, 1, 0],
  ],
  z: [
    [0, 0, 1],
    [0, -1, 0],
  ],
  '-x': [
    [-1, 0, 0],
    [0, 0, -1],
  ],
  x: [
    [1, 0, 0],
    [0, 0, -1],
  ],
};
/** A long lens, in degrees, which keeps faces in proportion. */
const PORTRAIT_LENS = 22;

/** The camera that `--camera` and `--view` name. `--size` keeps its view and changes its pixels. */
export async function readCamera({
  camera,
  view,
  size,
}: RenderOptions): Promise<Camera | undefined> {
  if (camera === undefined) return undefined;
  const chosen = await readAs(camera, (bytes) => {
    const views = parseCameras(new TextDecoder().decode(bytes));
    const isNamed = (image = ''): boolean =>
      [image, basename(image), parse(image).name].includes(view as string);
    const found =
      view === undefined
        ? views[0]
        : (views.find(({ image }) => image && isNamed(image)) ??
          views.find((_, index) => String(index) === view));
    if (found) return found;
    throw new Error(
      `There is no view "${view}"; give a number from 0 to ${views.length - 1}, or a camera's "image".`,
    );
  });
  if (!size) return chosen;
  // Pixels stay as square as they were; another shape shows more at the sides.
  const scale = Math.min(size.width / chosen.width, size.height / chosen.height);
  return {
    ...chosen,
    ...size,
    fx: scale * chosen.fx,
    fy: scale * chosen.fy,
    cx: size.width / 2 + scale * (chosen.cx - chosen.width / 2),
    cy: size.height / 2 + scale * (chosen.cy - chosen.height / 2),
  };
}

export function frameCloud(
  sphere: Sphere,
  size: Size,
  { up = '-y', orbit }: RenderOptions,
): Camera {
  const distance = sphere.centre[2] - eyeOf(frameSphere(sphere, size))[2];
  const eye = circle(sphere.centre, distance, AXES[up], orbit);
  return lookAt({ ...size, target: sphere.centre, eye, up: AXES[up][0] });
}

/** A fixed camera for two people, whose eyes are where `moments` have them on average. */
export function framePeople(
  moments: Record<'a' | 'b', Vector>[],
  size: Size,
  { shot = 'both', orbit: [round, rise] = [0, 0] }: RenderOptions,
): Camera {
  const [a, b] = (['a', 'b'] as const).map((who) =>
    [0, 1, 2].map((i) => moments.reduce((sum, at) => sum + at[who][i], 0) / moments.length),
  );
  const [x, z] = [(a[0] + b[0]) / 2, (a[2] + b[2]) / 2];
  const [top, wide] = [Math.max(a[1], b[1]) + 0.25, Math.abs(a[0] - b[0]) + 0.85];
  // The point looked at, the metres across and up that must fit, and the degrees round.
  const shots: Record<typeof shot, [Vector, number, number, number]> = {
    both: [[x, top - 0.62, z], wide, 1.24, 0],
    full: [[x, top / 2 - 0.05, z], wide, top + 0.15, 0],
    a: [[a[0], a[1] - 0.16, a[2]], 0.7, 0.76, 50],
    b: [[b[0], b[1] - 0.16, b[2]], 0.7, 0.76, -50],
  };
  const [target, across, tall, angle] = shots[shot];
  const half = Math.max(tall, (across * size.height) / size.width) / 2;
  const distance = half / Math.tan((PORTRAIT_LENS * Math.PI) / 360);
  const eye = circle(target, distance, AXES.y, [angle + round, 4 + (rise ?? 0)]);
  return lookAt({ ...size, target, eye, fieldOfView: PORTRAIT_LENS });
}

/** From `front`, degrees round to the viewer's right and then up. */
function circle(
  target: Vector,
  distance: number,
  [up, front]: [Vector, Vector],
  [round = 0, rise = 0]: number[] = [],
): Vector {
  const [yaw, pitch] = [round, Math.max(-89.9, Math.min(rise, 89.9))].map(
    (degrees) => (degrees * Math.PI) / 180,
  );
  const along = (i: number): number => {
    const right = up[(i + 1) % 3] * front[(i + 2) % 3] - up[(i + 2) % 3] * front[(i + 1) % 3];
    const level = Math.cos(yaw) * front[i] + Math.sin(yaw) * right;
    return target[i] + distance * (Math.cos(pitch) * level + Math.sin(pitch) * up[i]);
  };
  return [along(0), along(1), along(2)];
}
