// Where the camera stands.
import { win32 } from 'node:path';
import {
  eyeOf,
  frameSphere,
  lookAt,
  type Camera,
  type Sphere,
  type Vector,
} from '@dyad/gaussian-splat';
import { parseCameras } from '../cameras.js';
import { readJson } from '../errors.js';
import { MAX_SIDE, type RenderOptions, type Size } from './settings.js';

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

/** The camera that `--camera` and `--view` name. `--size` keeps its view and changes its pixels. */
export async function readCamera({
  camera,
  view,
  size,
}: RenderOptions): Promise<Camera | undefined> {
  if (camera === undefined) return undefined;
  const chosen = await readJson(camera, (json) => {
    const views = parseCameras(json);
    const isNamed = (image: string): boolean => {
      // Windows' rules take either kind of slash.
      const { base, name } = win32.parse(image);
      return [image, base, name].includes(view as string);
    };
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
  if (!size) {
    if (Math.max(chosen.width, chosen.height) <= MAX_SIDE) return chosen;
    throw new Error(
      `${camera}: The camera is ${chosen.width} by ${chosen.height}, and a side may be ${MAX_SIDE}; pass a smaller --size.`,
    );
  }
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
