// The first splats. With no point cloud to start from, each goes on the ray of a random pixel, at the
// depth at which the neighbouring images agree best with that pixel's surroundings.
import type { Random } from '@dyad/core-tensor';
import { eyeOf, type Camera } from '../camera.js';
import { createSplats, harmonicsPerSplat, SH_CONSTANT, type Splats } from '../splats.js';
import { SAME_COLOUR, type Backdrop, type Photograph } from './photographs.js';

const DEPTHS = 96;
/** The depths tried, as shares of the distance at which the cameras' axes meet. */
const [NEAREST, FARTHEST] = [0.35, 3];
const NEIGHBOURS = 6;
/** Of those, the best this many count: the others may not see the point at all. */
const WITNESSES = 3;
/** A cross of pixels, as steps along x and y. */
const PATCH = [0, 0, -2, 0, 2, 0, 0, -2, 0, 2];
/** The mean difference of a channel, from 0 to 255, at which images simply disagree. */
const DISAGREEMENT = 40;
const SEEDS_AT_ONCE = 500;
const OPACITY = 0.3;

/** How far the cameras are, on average, from the point nearest to all their axes. */
export function sceneDistance(cameras: readonly Camera[]): number {
  const rays = cameras.map((camera) => ({ eye: eyeOf(camera), along: camera.worldToCamera[2] }));
  const meanOf = (pick: (ray: (typeof rays)[number]) => number): number =>
    rays.reduce((sum, ray) => sum + pick(ray), 0) / rays.length;
  const middle = [0, 1, 2].map((i) => meanOf(({ eye }) => eye[i]));
  const spread = meanOf(({ eye }) => Math.hypot(...eye.map((part, i) => part - middle[i])));
  if (!(spread > 1e-6 * Math.hypot(...middle)))
    throw new RangeError(
      'All the images were taken from one spot, which shows no depth; add others.',
    );

  // Each round drops the point onto every axis and takes the mean.
  let point = middle;
  const depthOf = ({ eye, along }: (typeof rays)[number]): number =>
    eye.reduce((sum, part, i) => sum + (point[i] - part) * along[i], 0);
  for (let round = 0; round < 500; round++) {
    point = point.map((_, i) => meanOf((ray) => ray.eye[i] + depthOf(ray) * ray.along[i]));
  }
  const distance = meanOf(depthOf);
  const miss = meanOf((ray) =>
    Math.hypot(...point.map((part, i) => part - ray.eye[i] - depthOf(ray) * ray.along[i])),
  );
  if (rays.every((ray) => depthOf(ray) < 0) && miss < -distance / 2 && -distance > spread / 2) {
    throw new RangeError(
      "Every camera faces away from one point. If they are OpenGL's or Blender's, negate rows 2 and 3 of each matrix for y down and z forward.",
    );
  }
  // Axes that are parallel, or scattered, meet nowhere in front.
  return distance > spread / 2 ? distance : 4 * spread;
}

export async function seedSplats(
  photographs: readonly Photograph[],
  backdrop: Backdrop,
  count: number,
  degree: number,
  random: Random,
  pause: () => Promise<void>,
): Promise<Splats> {
  const distance = sceneDistance(photographs.map(({ camera }) => camera));
  const subjects = photographs.map((photograph) => subjectPixels(photograph, backdrop));
  const useful = [...photographs.keys()].filter((index) => subjects[index].length > 0);
  if (useful.length === 0)
    throw new RangeError('The images show nothing but their background; give others.');
  const neighbours = photographs.map((photograph) => nearestViews(photograph, photographs));

  const splats = createSplats(count, degree);
  splats.opacities.fill(OPACITY);
  for (let i = 0; i < count; i++) {
    if (i % SEEDS_AT_ONCE === 0) await pause();
    const index = useful[i % useful.length];
    const { camera, pixels } = photographs[index];
    const pixel = subjects[index][random.integer(subjects[index].length)];
    const [x, y] = [
      (pixel % camera.width) + random.uniform(),
      Math.floor(pixel / camera.width) + random.uniform(),
    ];
    const depth = bestDepth(
      photographs[index],
      neighbours[index],
      x,
      y,
      distance,
      random.uniform(),
    );
    const [eye, ray] = [eyeOf(camera), rayThrough(camera, x, y)];
    for (let c = 0; c < 3; c++) {
      splats.means[3 * i + c] = eye[c] + depth * ray[c];
      splats.harmonics[i * harmonicsPerSplat(degree) + c] =
        (pixels[4 * pixel + c] / 255 - 0.5) / SH_CONSTANT;
    }
    // About half of all the splats show in any one image, and together they should just cover it.
    const spacing = Math.sqrt(subjects[index].length / count);
    splats.logScales.fill(Math.log((spacing * depth) / camera.fx), 3 * i, 3 * i + 3);
  }
  return splats;
}

/** A typed array, since those of all the images together would fill JavaScript's heap. */
function subjectPixels({ pixels }: Photograph, backdrop: Backdrop): Uint32Array {
  const isSubject = (at: number): boolean =>
    pixels[at + 3] > 127 &&
    (backdrop === 'transparent' ||
      backdrop.some((value, c) => Math.abs(pixels[at + c] - 255 * value) > SAME_COLOUR));
  return new Uint32Array(pixels.length / 4)
    .map((_, pixel) => pixel)
    .filter((pixel) => isSubject(4 * pixel));
}

function nearestViews(own: Photograph, all: readonly Photograph[]): Photograph[] {
  const eye = eyeOf(own.camera);
  return all
    .map((photograph) => ({
      photograph,
      gap: Math.hypot(...eyeOf(photograph.camera).map((part, i) => part - eye[i])),
    }))
    .filter(({ gap }) => gap > 0)
    .sort((a, b) => a.gap - b.gap)
    .slice(0, NEIGHBOURS)
    .map(({ photograph }) => photograph);
}

/** In the world, and one unit of depth long. */
function rayThrough(
  { fx, fy, cx, cy, worldToCamera: [right, down, forward] }: Camera,
  x: number,
  y: number,
): number[] {
  return [0, 1, 2].map((i) => (right[i] * (x - cx)) / fx + (down[i] * (y - cy)) / fy + forward[i]);
}

function bestDepth(
  own: Photograph,
  others: Photograph[],
  x: number,
  y: number,
  distance: number,
  jitter: number,
): number {
  const depths = Array.from(
    { length: DEPTHS },
    (_, i) => distance * NEAREST * (FARTHEST / NEAREST) ** ((i + jitter) / DEPTHS),
  );
  /** [others, depths] */
  const costs = others.map((other) => disagreements(own, other, x, y, depths));
  const totals = depths.map((depth, i) => {
    const sorted = costs.map((cost) => cost[i]).sort((a, b) => a - b);
    // Where nothing tells depths apart, the subject's own distance wins.
    return sorted
      .slice(0, WITNESSES)
      .reduce((sum, cost) => sum + cost, Math.abs(Math.log(depth / distance)));
  });
  return depths[totals.indexOf(Math.min(...totals))];
}

/** [depths] how unlike the patch the other image is, if the patch faces its camera at each depth. */
function disagreements(
  own: Photograph,
  other: Photograph,
  x: number,
  y: number,
  depths: number[],
): Float64Array {
  const { width, height, fx, fy, cx, cy, worldToCamera } = other.camera;
  const seen = (v: readonly number[], w: number): number[] =>
    worldToCamera.map((row) => row[0] * v[0] + row[1] * v[1] + row[2] * v[2] + row[3] * w);
  const origin = seen(eyeOf(own.camera), 1);
  const costs = new Float64Array(depths.length);
  for (let point = 0; point < PATCH.length; point += 2) {
    const column = Math.min(Math.max(x + PATCH[point], 0), own.camera.width - 1e-3);
    const row = Math.min(Math.max(y + PATCH[point + 1], 0), own.camera.height - 1e-3);
    const from = 4 * (Math.floor(row) * own.camera.width + Math.floor(column));
    const ray = seen(rayThrough(own.camera, column, row), 0);
    for (let i = 0; i < depths.length; i++) {
      const z = origin[2] + depths[i] * ray[2];
      const u = Math.floor((fx * (origin[0] + depths[i] * ray[0])) / z + cx);
      const v = Math.floor((fy * (origin[1] + depths[i] * ray[1])) / z + cy);
      let difference = 3 * DISAGREEMENT;
      if (z > 0 && u >= 0 && u < width && v >= 0 && v < height) {
        difference = 0;
        for (let c = 0; c < 4; c++)
          difference += Math.abs(own.pixels[from + c] - other.pixels[4 * (v * width + u) + c]);
      }
      costs[i] += Math.min(difference / 3, DISAGREEMENT) / (PATCH.length / 2);
    }
  }
  return costs;
}
