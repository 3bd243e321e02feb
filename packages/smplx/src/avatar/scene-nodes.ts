import { mat4, quat, type ReadonlyVec3, vec3 } from 'gl-matrix';
import type { RigNode } from '../retarget/rig.js';
import { type Json, listOf, objectOf } from './avatar-json.js';

/** Far above any character, and low enough to search for bones at once. */
const MAX_NODES = 10_000;
const MAX_DEPTH = 200;

/** A node of a file's scene at rest. As a `RigNode` it is in the world's unit, whatever its scale. */
export interface SceneNode extends RigNode {
  /** Among the file's nodes. */
  index: number;
  json: Json;
  /** From the node to the world. */
  matrix: mat4;
  position: vec3;
  /** In the world: the product of the rotations down to it. */
  orientation: quat;
  /** Its own scale along each axis. */
  stretch: ReadonlyVec3;
}

/** The nodes of the default scene, each after its parent. */
export function sceneNodes(file: Json): SceneNode[] {
  const all = listOf(file.nodes);
  if (all.length > MAX_NODES) {
    throw new Error(
      `The file has ${all.length} nodes; export the character alone, with at most ${MAX_NODES}.`,
    );
  }
  const nodes: SceneNode[] = [];
  const seen = new Set<number>();
  const visit = (index: unknown, parent: number, depth: number): void => {
    if (typeof index !== 'number' || !all[index] || seen.has(index) || depth > MAX_DEPTH) {
      throw new Error(
        `The file's nodes do not form a tree of at most ${MAX_DEPTH} levels; export it again.`,
      );
    }
    seen.add(index);
    const json = objectOf(all[index]);
    const name = typeof json.name === 'string' ? json.name : '';
    const at = nodes.length;
    nodes.push({ index, json, name, parent, ...placeUnder(nodes[parent], json, name) });
    for (const child of listOf(json.children)) visit(child, at, depth + 1);
  };
  const scene = listOf(file.scenes)[typeof file.scene === 'number' ? file.scene : 0];
  for (const top of listOf(objectOf(scene).nodes)) visit(top, -1, 0);
  return nodes;
}

function placeUnder(parent: SceneNode | undefined, json: Json, name: string) {
  const numbers = (key: string, usual: number[]): number[] => {
    const values = listOf(json[key] ?? usual);
    // glTF's numbers are single precision.
    const isNumber = (value: unknown) => typeof value === 'number' && Math.abs(value) < 2 ** 127;
    if (values.length === usual.length && values.every(isNumber)) return [...values] as number[];
    throw new Error(`The ${key} of the node ${JSON.stringify(name)} is damaged; export it again.`);
  };
  const offset = numbers('translation', [0, 0, 0]);
  const rotation = numbers('rotation', [0, 0, 0, 1]);
  const stretch = numbers('scale', [1, 1, 1]);
  if (json.matrix) {
    const local = numbers('matrix', [...mat4.create()]);
    mat4.decompose(rotation, offset, stretch, local);
    if (mat4.determinant(local) < 0) stretch[0] *= -1;
  }
  if (quat.length(rotation) > 0) quat.normalize(rotation, rotation);
  else quat.identity(rotation);

  const matrix = mat4.fromRotationTranslationScale([], rotation, offset, stretch);
  if (parent) mat4.multiply(matrix, parent.matrix, matrix);
  const position = mat4.getTranslation([], matrix);
  const above = parent?.orientation ?? quat.create();
  const translation = vec3.subtract([], position, parent?.position ?? [0, 0, 0]);
  vec3.transformQuat(translation, translation, quat.conjugate([], above));
  const orientation = quat.multiply([], above, rotation);
  return { translation, rotation, scale: 1, matrix, position, orientation, stretch };
}
