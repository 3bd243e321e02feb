// A body model's posed mesh as splats. Pose correctives change the mesh itself from frame to frame,
// which a skinned cloud cannot follow, so each pose is covered afresh.
import { createSplats, type Splats } from '@dyad/gaussian-splat';
import type { Body } from '@dyad/smplx';
import { quat, vec3 } from 'gl-matrix';
import { MAX_AVATAR_SPLATS } from './avatar.js';
import { shade } from './light.js';

const USUAL_COUNT = 200_000;
const CLAY = [0.55, 0.52, 0.48];
const ROUGHNESS = 0.6;
/** A splat's deviations over its cell's own, as for avatars. */
const SPREAD = 2.25;
/** The least deviation as a share of the greatest, so that a splat seen from its edge still shows. */
const THICKNESS = 0.04;

export interface SplatBodyOptions {
  /** The most splats, at least one for each triangle. By default 200,000, or two a triangle if that is more. */
  count?: number;
  /** Linear RGB. */
  colour?: readonly number[];
}

/**
 * Gives a function from a body's posed vertices, [V, 3], to a lit cloud. Each splat keeps its place
 * on the skin, so nothing shimmers between frames.
 */
export function splatBody(
  body: Body,
  { count, colour = CLAY }: SplatBodyOptions = {},
): (vertices: Float32Array) => Splats {
  const { triangles } = body.model;
  const least = triangles.length / 3;
  count ??= Math.min(MAX_AVATAR_SPLATS, Math.max(USUAL_COUNT, 2 * least));
  if (!(Number.isInteger(count) && count >= least && count <= MAX_AVATAR_SPLATS)) {
    throw new RangeError(
      `Cannot make ${count} splats; give a whole number from ${least}, one for each triangle, to ${MAX_AVATAR_SPLATS}.`,
    );
  }
  const cuts = chooseCuts(body, count);
  return (vertices) => {
    if (vertices.length !== body.vertices.length) {
      throw new RangeError(
        `There are ${vertices.length / 3} vertices and the model has ${body.model.vertexCount}; take them from poseBody.`,
      );
    }
    const cloud = { ...createSplats(cellCount(cuts)), antialiased: true };
    const colours = lightVertices(vertices, triangles, colour);
    let first = 0;
    cuts.forEach((cut, triangle) => {
      const corners = triangles.subarray(3 * triangle, 3 * triangle + 3);
      spread(cloud.means, first, vertices, corners, cut);
      spread(cloud.harmonics, first, colours, corners, cut);
      fitCells(cloud, first, vertices, corners, cut);
      first += cut ** 2;
    });
    return cloud;
  };
}

/** A triangle whose edges are cut in n is n² cells, all alike but for half a turn. */
const cellCount = (cuts: Uint32Array): number => cuts.reduce((sum, cut) => sum + cut ** 2, 0);

const [u, v, normal, major, minor] = [0, 1, 2, 3, 4].map(() => new Float64Array(3));
const axes = new Float64Array(9);
const rotation = quat.create();

/** Sets `u` and `v` to a triangle's edges from its first corner, and `normal` to their cross product. */
function readEdges(vertices: Float32Array, corners: Uint32Array, at = 0): void {
  for (let c = 0; c < 3; c++) {
    u[c] = vertices[3 * corners[at + 1] + c] - vertices[3 * corners[at] + c];
    v[c] = vertices[3 * corners[at + 2] + c] - vertices[3 * corners[at] + c];
  }
  vec3.cross(normal, u, v);
}

/**
 * Cuts grow as the root of a triangle's size, so that cells are smaller where the model's makers
 * put small triangles: on the face and the hands.
 */
function chooseCuts({ model: { triangles }, vertices }: Body, count: number): Uint32Array {
  const sizes = Float64Array.from({ length: triangles.length / 3 }, (_, triangle) => {
    readEdges(vertices, triangles, 3 * triangle);
    return Math.sqrt(Math.max(vec3.length(u), vec3.length(v), vec3.distance(u, v)));
  });
  const cutsAt = (rate: number): Uint32Array =>
    new Uint32Array(sizes.map((size) => Math.max(1, Math.round(rate * size))));
  let [low, high] = [0, Math.sqrt(count) / (sizes.reduce((a, b) => Math.max(a, b)) || 1)];
  for (let step = 0; step < 20; step++) {
    if (cellCount(cutsAt((low + high) / 2)) > count) high = (low + high) / 2;
    else low = (low + high) / 2;
  }
  return cutsAt(low);
}

/** [V, 3] harmonics of degree 0. */
function lightVertices(
  vertices: Float32Array,
  triangles: Uint32Array,
  colour: readonly number[],
): Float32Array {
  const normals = new Float64Array(vertices.length);
  for (let at = 0; at < triangles.length; at += 3) {
    readEdges(vertices, triangles, at);
    for (let corner = 0; corner < 3; corner++)
      for (let c = 0; c < 3; c++) normals[3 * triangles[at + corner] + c] += normal[c];
  }
  const [lit, albedo] = [createSplats(vertices.length / 3), Float64Array.from(colour)];
  for (let vertex = 0; vertex < lit.count; vertex++) {
    vec3.normalize(normal, normals.subarray(3 * vertex, 3 * vertex + 3));
    shade(lit, vertex, albedo, normal, 1, ROUGHNESS);
  }
  return lit.harmonics;
}

/** Interpolates [V, 3] values at the centre of each of a triangle's cells, from splat `first` on. */
function spread(
  out: Float32Array,
  first: number,
  values: Float32Array,
  corners: Uint32Array,
  cut: number,
): void {
  for (let c = 0; c < 3; c++) {
    const origin = values[3 * corners[0] + c];
    const across = (values[3 * corners[1] + c] - origin) / cut;
    const up = (values[3 * corners[2] + c] - origin) / cut;
    let at = 3 * first + c;
    for (let row = 0; row < cut; row++) {
      // Along a row, cells point up and down in turn.
      for (let cell = 0; cell < 2 * (cut - row) - 1; cell++, at += 3) {
        const inset = (1 + (cell & 1)) / 3;
        out[at] = origin + ((cell >> 1) + inset) * across + (row + inset) * up;
      }
    }
  }
}

/** Gives a triangle's cells their Gaussian: the triangle's inertia ellipse, to scale. */
function fitCells(
  cloud: Splats,
  first: number,
  vertices: Float32Array,
  corners: Uint32Array,
  cut: number,
): void {
  readEdges(vertices, corners);
  if (vec3.length(normal) === 0) return void cloud.opacities.fill(0, first, first + cut ** 2);
  // The covariance is (u uᵀ + v vᵀ) / 24 for these two, and turning the pair finds its axes.
  vec3.scale(v, vec3.scaleAndAdd(v, v, u, -0.5), 2 / Math.sqrt(3));
  const angle = Math.atan2(2 * vec3.dot(u, v), vec3.dot(u, u) - vec3.dot(v, v)) / 2;
  vec3.scaleAndAdd(major, vec3.scale(major, u, Math.cos(angle)), v, Math.sin(angle));
  vec3.scaleAndAdd(minor, vec3.scale(minor, v, Math.cos(angle)), u, -Math.sin(angle));
  const scale = SPREAD / (Math.sqrt(24) * cut);
  const long = Math.log(scale * vec3.length(major));
  const thin = long + Math.log(THICKNESS);
  const short = Math.max(thin, Math.log(scale * vec3.length(minor)));
  axes.set(vec3.normalize(major, major), 0);
  axes.set(vec3.normalize(minor, minor), 3);
  axes.set(vec3.normalize(normal, normal), 6);
  quat.fromMat3(rotation, axes);
  for (let splat = first; splat < first + cut ** 2; splat++) {
    for (let c = 0; c < 4; c++) cloud.rotations[4 * splat + c] = rotation[c];
    cloud.logScales[3 * splat] = long;
    cloud.logScales[3 * splat + 1] = short;
    cloud.logScales[3 * splat + 2] = thin;
  }
}
