// An avatar's primitives as plain arrays, in the bind pose.
import { Primitive, type Material, type Texture, type TextureInfo } from '@gltf-transform/core';
import type { PBRSpecularGlossiness, Transform } from '@gltf-transform/extensions';
import { mat3, vec3 } from 'gl-matrix';
import { floats } from '../documents.js';
import { targetNames, type Rig } from '../rig.js';
import { bilinear, decodeImage, type Image, type Sampler } from './images.js';

export interface Surface {
  /** [triangles, 3] */
  indices: Uint32Array;
  /** [vertices, 3] */
  positions: Float32Array;
  normals: Float32Array;
  /** [vertices, 4] linear RGBA: the material's factor times the vertex's colour. */
  tints: Float32Array;
  /** [vertices, 4] the rig's bones, and their weights. */
  bones: Float32Array;
  weights: Float32Array;
  /** For each of the rig's morph targets, [vertices, 3] or nothing. */
  offsets: (Float32Array | undefined)[];
  colourMap?: TextureMap;
  normalMap?: TextureMap;
  alphaMode: 'OPAQUE' | 'MASK' | 'BLEND';
  alphaCutoff: number;
  roughness: number;
}

export interface TextureMap {
  sample: Sampler;
  /** [vertices, 2] */
  uvs: Float32Array;
}

export async function readSurfaces(rig: Rig): Promise<Surface[]> {
  const images = new Map<Texture, Image>();
  const surfaces: Surface[] = [];
  for (const part of rig.parts) {
    const primitives = part.mesh.listPrimitives();
    for (const primitive of primitives.filter((one) => !isDepthPass(one, primitives))) {
      const readMap = async (
        texture?: Texture | null,
        info?: TextureInfo | null,
      ): Promise<TextureMap | undefined> => {
        const transform = info?.getExtension<Transform>('KHR_texture_transform');
        const set = transform?.getTexCoord() ?? info?.getTexCoord();
        const uvs = primitive.getAttribute(`TEXCOORD_${set}`);
        if (!texture || !info || !uvs) return undefined;
        const image = images.get(texture) ?? (await decodeImage(texture));
        images.set(texture, image);
        return { sample: bilinear(image, info), uvs: transformed(floats(uvs), transform) };
      };
      const mode = primitive.getMode();
      // Points and lines have no area to cover.
      if (mode < Primitive.Mode.TRIANGLES || !primitive.getAttribute('POSITION')) continue;
      if (mode !== Primitive.Mode.TRIANGLES)
        throw new Error('A mesh has strips or fans; export it as plain triangles.');
      const material = primitive.getMaterial();
      const { factor, texture, info, roughness } = finishOf(material);
      surfaces.push({
        ...readVertices(primitive, part, rig, factor),
        colourMap: await readMap(texture, info),
        normalMap: await readMap(material?.getNormalTexture(), material?.getNormalTextureInfo()),
        alphaMode: material?.getAlphaMode() ?? 'OPAQUE',
        alphaCutoff: material?.getAlphaCutoff() ?? 0,
        roughness,
      });
    }
  }
  return surfaces;
}

/** Many scanned and downloaded characters have their colours only in the older, specular form. */
function finishOf(material: Material | null) {
  const older = material?.getExtension<PBRSpecularGlossiness>(
    'KHR_materials_pbrSpecularGlossiness',
  );
  if (older) {
    return {
      factor: older.getDiffuseFactor(),
      texture: older.getDiffuseTexture(),
      info: older.getDiffuseTextureInfo(),
      roughness: 1 - older.getGlossinessFactor(),
    };
  }
  return {
    factor: material?.getBaseColorFactor() ?? [1, 1, 1, 1],
    texture: material?.getBaseColorTexture(),
    info: material?.getBaseColorTextureInfo(),
    roughness: material?.getRoughnessFactor() ?? 1,
  };
}

/** Hair is often drawn twice, masked and then blended, so that it sorts. Splats need only the second. */
function isDepthPass(primitive: Primitive, primitives: Primitive[]): boolean {
  return (
    primitive.getMaterial()?.getAlphaMode() === 'MASK' &&
    primitives.some(
      (other) =>
        other.getMaterial()?.getAlphaMode() === 'BLEND' &&
        other.getAttribute('POSITION') === primitive.getAttribute('POSITION') &&
        other.getIndices() === primitive.getIndices(),
    )
  );
}

function readVertices(
  primitive: Primitive,
  { node, mesh, firstBone, toBind }: Rig['parts'][number],
  rig: Rig,
  factor: number[],
) {
  const attribute = (name: string): Float32Array | undefined => {
    const accessor = primitive.getAttribute(name);
    return accessor ? floats(accessor) : undefined;
  };
  const positions = attribute('POSITION') as Float32Array;
  const count = positions.length / 3;
  const indices = Uint32Array.from(primitive.getIndices()?.getArray() ?? Array(count).keys());
  const normals = attribute('NORMAL') ?? smoothNormals(positions, indices);
  const names = targetNames(mesh);
  const offsets = rig.morphs.map(({ name }) => {
    const moves = primitive.listTargets()[names.indexOf(name)]?.getAttribute('POSITION');
    return moves ? floats(moves) : undefined;
  });

  const skin = node.getSkin();
  const linear = mat3.fromMat4([], toBind);
  const normal = mat3.normalFromMat4([], toBind) ?? linear;
  eachVector(positions, (v) => vec3.transformMat4(v, v, toBind));
  eachVector(normals, (v) => vec3.normalize(v, vec3.transformMat3(v, v, normal)));
  for (const moves of offsets) eachVector(moves, (v) => vec3.transformMat3(v, v, linear));
  const joints = (skin && attribute('JOINTS_0')) ?? new Float32Array(4 * count);
  const weights = (skin && attribute('WEIGHTS_0')) ?? new Float32Array(4 * count).fill(0.25);
  const jointCount = skin?.listJoints().length ?? 1;
  if (indices.some((vertex) => vertex >= count) || joints.some((joint) => joint >= jointCount))
    throw new Error('A mesh names a vertex or a joint that it lacks; export it again.');

  const colours = attribute('COLOR_0') ?? [];
  const width = colours.length / count;
  const tints = new Float32Array(4 * count).map(
    (_, i) => factor[i % 4] * (i % 4 < width ? colours[width * (i >> 2) + (i % 4)] : 1),
  );
  const bones = joints.map((joint) => firstBone + joint);
  return { indices, positions, normals, tints, bones, weights, offsets };
}

function transformed(uvs: Float32Array, transform?: Transform | null): Float32Array {
  if (!transform) return uvs;
  const [scale, angle, offset] = [
    transform.getScale(),
    transform.getRotation(),
    transform.getOffset(),
  ];
  for (let at = 0; at < uvs.length; at += 2) {
    const [u, v] = [scale[0] * uvs[at], scale[1] * uvs[at + 1]];
    uvs[at] = offset[0] + Math.cos(angle) * u + Math.sin(angle) * v;
    uvs[at + 1] = offset[1] - Math.sin(angle) * u + Math.cos(angle) * v;
  }
  return uvs;
}

function eachVector(values: Float32Array | undefined, change: (vector: vec3) => void): void {
  for (let at = 0; values && at < values.length; at += 3) change(values.subarray(at, at + 3));
}

function smoothNormals(positions: Float32Array, indices: Uint32Array): Float32Array {
  const normals = new Float32Array(positions.length);
  const [u, v] = [vec3.create(), vec3.create()];
  for (let at = 0; at + 2 < indices.length; at += 3) {
    const [a, b, c] = [0, 1, 2].map((corner) => positions.subarray(3 * indices[at + corner]));
    vec3.cross(u, vec3.subtract(u, b, a), vec3.subtract(v, c, a));
    for (let i = 0; i < 9; i++) normals[3 * indices[at + Math.floor(i / 3)] + (i % 3)] += u[i % 3];
  }
  eachVector(normals, (normal) => vec3.normalize(normal, normal));
  return normals;
}

/** Interpolates [vertices, width] values at a place (s, t) in the triangle whose indices begin `at`. */
export function interpolate(
  out: Float64Array,
  values: Float32Array,
  width: number,
  { indices }: Surface,
  at: number,
  s: number,
  t: number,
): void {
  const a = width * indices[at];
  const b = width * indices[at + 1];
  const c = width * indices[at + 2];
  for (let i = 0; i < width; i++)
    out[i] = (1 - s - t) * values[a + i] + s * values[b + i] + t * values[c + i];
}
