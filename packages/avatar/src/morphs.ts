import { FACE_FPS } from '@dyad/audio';
import { FACE_SHAPES, targetWeight, type FaceTarget } from '@dyad/smplx';
import type { Accessor, Mesh, Node } from '@gltf-transform/core';
import { checkFaceTrack, shownAt } from './face.js';
import { morphWeight, targetNames } from './rig.js';
import type { Stage } from './stage.js';
import { addTrack } from './tracks.js';

/** Keys a face track on the `targets` of an avatar's `nodes`. */
export function animateFace(
  stage: Stage,
  nodes: Node[],
  targets: readonly FaceTarget[],
  face: Float32Array,
  seconds: number,
): void {
  checkFaceTrack(face);
  const keys = Math.min(face.length / FACE_SHAPES.length, Math.floor(seconds * FACE_FPS) + 1);
  if (keys === 0) return;
  let times: Accessor | undefined;

  for (const index of new Set(targets.map(({ node }) => node))) {
    const node = nodes[index];
    const count = targetNames(node.getMesh() as Mesh).length;
    // A channel sets all of a mesh's weights, so the others are keyed at their resting values.
    const resting = Array.from({ length: count }, (_, target) => 255 * morphWeight(node, target));
    const driven = targets.filter((target) => target.node === index);
    const weights = new Uint8ClampedArray(keys * count);
    for (let key = 0; key < keys; key++) {
      weights.set(resting, key * count);
      for (const one of driven)
        weights[key * count + one.target] = 255 * targetWeight(one, face, shownAt(face, key));
    }
    times ??= stage.document
      .createAccessor()
      .setArray(Float32Array.from({ length: keys }, (_, key) => key / FACE_FPS));
    const output = stage.document
      .createAccessor()
      .setArray(new Uint8Array(weights.buffer))
      .setNormalized(true);
    addTrack(stage, node, 'weights', times, output);
  }
}
