import type { Mesh, Node, Skin } from '@gltf-transform/core';
import { mat4 } from 'gl-matrix';
import type { Imported } from './documents.js';

export interface Bone {
  node: Node;
  /** From the bind pose to the node. */
  inverseBind: mat4;
}

/**
 * Numbers an avatar's bones and morph targets, alike for its splats and for their poses. Its bind
 * pose is in metres and faces +Z, whatever space the file's meshes are in.
 */
export interface Rig {
  /** Each skin's joints, and the node of each mesh that has no skin. */
  bones: Bone[];
  /** The nodes with meshes, where the bones of each begin, and the way from the mesh to the bind pose. */
  parts: { node: Node; mesh: Mesh; firstBone: number; toBind: mat4 }[];
  /** Targets of one name move together, as the first mesh that has it says. */
  morphs: { name: string; node: Node; target: number }[];
}

export const targetNames = (mesh: Mesh): string[] =>
  (mesh.listPrimitives()[0]?.listTargets() ?? []).map((target) => target.getName());

export const morphWeight = (node: Node, target: number): number =>
  node.getWeights()[target] ?? node.getMesh()?.getWeights()[target] ?? 0;

/** The avatar must still stand where its file put it. */
export function rigOf({ tops, unit, facing }: Imported): Rig {
  const rig: Rig = { bones: [], parts: [], morphs: [] };
  const upright = mat4.fromRotationTranslationScale([], facing, [0, 0, 0], [unit, unit, unit]);
  const binds = new Map<Skin | Node, { firstBone: number; toBind: mat4 }>();
  const addPart = (node: Node): void => {
    const [mesh, skin] = [node.getMesh(), node.getSkin()];
    if (!mesh) return;
    let bind = binds.get(skin ?? node);
    if (!bind) {
      const bones = skin ? jointsOf(skin) : [{ node, inverseBind: mat4.create() }];
      const toBind = mat4.multiply([], upright, bones[0].node.getWorldMatrix());
      // Exporters hide scales, axes and quantisation in the inverse binds; the first bone undoes them.
      mat4.multiply(toBind, toBind, bones[0].inverseBind);
      if (skin && isInPlace(toBind)) mat4.identity(toBind);
      const fromBind = mat4.invert([], toBind) ?? mat4.create();
      for (const { inverseBind } of bones) mat4.multiply(inverseBind, inverseBind, fromBind);
      binds.set(skin ?? node, (bind = { firstBone: rig.bones.length, toBind }));
      rig.bones.push(...bones);
    }
    rig.parts.push({ node, mesh, ...bind });
    targetNames(mesh).forEach((name, target) => {
      if (!rig.morphs.some((morph) => morph.name === name)) rig.morphs.push({ name, node, target });
    });
  };
  for (const top of tops) top.traverse(addPart);
  return rig;
}

/** A skin that is bound within a few centimetres of where it rests keeps the file's own space. */
function isInPlace(toBind: mat4): boolean {
  return [...mat4.create()].every(
    (value, i) => Math.abs(toBind[i] - value) < (i < 12 ? 1e-5 : 0.05),
  );
}

function jointsOf(skin: Skin): Bone[] {
  if (skin.listJoints().length === 0)
    throw new Error('A skin has no joints; export the file again.');
  return skin.listJoints().map((node, joint) => ({
    node,
    inverseBind: (skin.getInverseBindMatrices()?.getElement(joint, []) ?? mat4.create()) as mat4,
  }));
}
