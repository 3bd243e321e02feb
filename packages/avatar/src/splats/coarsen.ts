// Fewer and larger splats, for a small picture or a slow device.
import { createSplats, type Splats } from '@dyad/gaussian-splat';
import { quat, vec3 } from 'gl-matrix';

/** Faces get cells of this share of the spacing, so that lips and lids still part. */
const FACE_SHARE = 0.5;
/** A merged splat's variance against that of the centres in it. At 1, light shows between neighbours. */
const SPREAD = 3;

/**
 * Merges an avatar's splats into about one for each `spacing` metres of its surface. The result
 * takes the same poses.
 */
export function coarsenSplats(splats: Splats, spacing: number): Splats {
  if (!(spacing >= 1e-3 && spacing < Infinity))
    throw new RangeError(`The spacing is ${spacing}; give metres, from 0.001.`);
  const { skin, morphs, antialiased, dilation } = splats;
  const groups = groupsOf(splats, spacing);
  const count = groups.length;
  const morphed = groups.filter(([first]) => first < (morphs?.count ?? 0)).length;
  const coarse: Splats = {
    ...createSplats(count, splats.degree),
    antialiased,
    dilation,
    skin: skin && {
      ...skin,
      joints: new Uint16Array(4 * count),
      weights: new Float32Array(4 * count),
    },
    morphs: morphs && {
      ...morphs,
      count: morphed,
      offsets: new Float32Array(3 * morphs.names.length * morphed),
    },
  };
  groups.forEach((members, splat) => merge(coarse, splat, splats, members));
  return coarse;
}

/** Splats in one cell that face one way and follow one bone. The order is kept, so faces come first. */
function groupsOf(splats: Splats, spacing: number): number[][] {
  const { means, rotations, logScales, skin, morphs } = splats;
  const groups = new Map<string, number[]>();
  const normal = vec3.create();
  const largest = (x: number, y: number, z: number): number => (x > y && x > z ? 0 : y > z ? 1 : 2);
  for (let i = 0; i < splats.count; i++) {
    const isFace = i < (morphs?.count ?? 0);
    const cell = (axis: number): number =>
      Math.floor(means[3 * i + axis] / (isFace ? FACE_SHARE * spacing : spacing));
    vec3.zero(normal)[largest(-logScales[3 * i], -logScales[3 * i + 1], -logScales[3 * i + 2])] = 1;
    vec3.transformQuat(normal, normal, rotations.subarray(4 * i, 4 * i + 4));
    const facing = largest(Math.abs(normal[0]), Math.abs(normal[1]), Math.abs(normal[2]));
    const key = `${cell(0)} ${cell(1)} ${cell(2)} ${facing} ${skin?.joints[4 * i]} ${isFace}`;
    const group = groups.get(key);
    if (group) group.push(i);
    else groups.set(key, [i]);
  }
  return [...groups.values()];
}

/** Each member counts by how much it hides. The one that hides most gives the axes and the skin. */
function merge(out: Splats, splat: number, from: Splats, members: number[]): void {
  const cover = members.map((i) => {
    const [x, y, z] = [0, 1, 2].map((axis) => from.logScales[3 * i + axis]);
    return Math.exp(x + y + z - Math.min(x, y, z)) * (from.opacities[i] + 1e-6);
  });
  const total = cover.reduce((sum, one) => sum + one);
  const main = members[cover.reduce((best, one, m) => (one > cover[best] ? m : best), 0)];
  const average = (into: Float32Array, values: Float32Array, width: number): void =>
    members.forEach((i, m) => {
      for (let c = 0; c < width; c++)
        into[width * splat + c] += (cover[m] / total) * values[width * i + c];
    });
  const ofMain = <Values extends Float32Array | Uint16Array>(into: Values, values: Values): void =>
    into.set(values.subarray(4 * main, 4 * main + 4), 4 * splat);

  // Layers of thin hair add up, so a mean would let the scalp through.
  out.opacities[splat] = members.reduce((most, i) => Math.max(most, from.opacities[i]), 0);
  average(out.means, from.means, 3);
  average(out.harmonics, from.harmonics, from.harmonics.length / from.count);
  if (out.morphs && from.morphs && splat < out.morphs.count)
    average(out.morphs.offsets, from.morphs.offsets, 3 * from.morphs.names.length);
  ofMain(out.rotations, from.rotations);
  if (out.skin && from.skin) {
    ofMain(out.skin.joints, from.skin.joints);
    ofMain(out.skin.weights, from.skin.weights);
  }

  const toAxes = quat.conjugate([], out.rotations.subarray(4 * splat, 4 * splat + 4));
  const variance = [0, 1, 2].map((axis) => Math.exp(2 * from.logScales[3 * main + axis]));
  const offset = [0, 0, 0];
  members.forEach((i, m) => {
    for (let c = 0; c < 3; c++) offset[c] = from.means[3 * i + c] - out.means[3 * splat + c];
    vec3.transformQuat(offset, offset, toAxes);
    for (let c = 0; c < 3; c++) variance[c] += (SPREAD * cover[m] * offset[c] ** 2) / total;
  });
  for (let c = 0; c < 3; c++) out.logScales[3 * splat + c] = Math.log(variance[c]) / 2;
}
