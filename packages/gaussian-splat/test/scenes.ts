import { createDevice } from '@dyad/core-tensor/node';
import { createSplats, eyeOf, lookAt, SH_CONSTANT, SplatRenderer } from '@dyad/gaussian-splat';
import { needs, seeded } from '@dyad/testing';
import { afterAll, onTestFinished } from 'vitest';

/** A device at WebGPU's default limits. */
export async function openGpu(context) {
  needs(context, 'webgpu');
  const device = await createDevice({ kind: 'webgpu', limits: 'default' });
  onTestFinished(() => device.dispose());
  return device.gpu;
}

export const TUNINGS = ['hardware', 'software'];

export async function renderOnGpu(renderer, scene, camera, filtering) {
  const uploaded = scene.map((instance) => ({
    ...instance,
    cloud: renderer.upload(instance.cloud),
  }));
  try {
    return await renderer.read(uploaded, camera, filtering);
  } finally {
    for (const { cloud } of uploaded) cloud.dispose();
  }
}

/** From -Z, at the origin. */
export const viewOf = (width = 70, height = 50, eye = [0.3, -0.4, -4]) =>
  lookAt({ eye, target: [0, 0, 0], up: [0, -1, 0], width, height });

/** Splats of all shapes and colours within a cube of side 2. */
export function randomSplats(count, { degree = 0, size = 0.1, seed = 1 } = {}) {
  const random = seeded(seed);
  const splats = createSplats(count, degree);
  const fill = (values, low, high) =>
    values.forEach((_, i) => (values[i] = low + (high - low) * random()));
  fill(splats.means, -1, 1);
  fill(splats.rotations, -1, 1);
  fill(splats.logScales, Math.log(size) - 1, Math.log(size) + 1);
  fill(splats.opacities, 0.05, 1);
  fill(splats.harmonics, -1.5 / (degree + 1), 1.5 / (degree + 1));
  return splats;
}

/** Spheres given as `{ at, colour, size, opacity }`. */
export function balls(...list) {
  const splats = createSplats(list.length);
  list.forEach(({ at = [0, 0, 0], colour = [1, 1, 1], size = 0.3, opacity = 1 }, i) => {
    splats.means.set(at, 3 * i);
    splats.harmonics.set(
      colour.map((value) => (value - 0.5) / SH_CONSTANT),
      3 * i,
    );
    splats.logScales.fill(Math.log(size), 3 * i, 3 * i + 3);
    splats.opacities[i] = opacity;
  });
  return splats;
}

/** In decibels. NaN, or a blank reference, gives NaN, which fails any comparison. */
export function psnr(actual, expected) {
  let [error, energy] = [0, 0];
  for (let i = 0; i < expected.length; i++) {
    error += (actual[i] - expected[i]) ** 2;
    energy += expected[i] ** 2;
  }
  return energy > 0 ? -10 * Math.log10(error / expected.length) : NaN;
}

export const pixelAt = ({ colour, width }, x, y) => [
  ...colour.subarray(4 * (y * width + x), 4 * (y * width + x + 1)),
];

/** Vanishing, enormous, needle-thin, unrotated, at the camera and just in front of it, among sound ones. */
export function awkwardSplats(camera) {
  const splats = randomSplats(10, { degree: 1, size: 0.3 });
  splats.logScales.set([-30, -30, -30, 30, 30, 30, 30, -30, -30]);
  splats.rotations.fill(0, 12, 16);
  splats.means.set(eyeOf(camera), 12);
  splats.means.set(
    eyeOf(camera).map((part) => 0.99 * part),
    15,
  );
  splats.opacities.fill(0.3);
  return splats;
}

/** One renderer for a whole file of tests, since a software adapter takes seconds to compile the shaders. */
export function sharedRenderer(tuning) {
  let device, renderer;
  afterAll(() => device?.dispose());
  return async (context, scene, camera, filtering) => {
    needs(context, 'webgpu');
    device ??= await createDevice({ kind: 'webgpu', limits: 'default' });
    renderer ??= new SplatRenderer(device.gpu, { tuning });
    return renderOnGpu(renderer, scene, camera, filtering);
  };
}
