import { dotQuats } from '@dyad/smplx';
import type { Accessor, Node } from '@gltf-transform/core';
import type { Stage } from './stage.js';

type Path = 'translation' | 'rotation' | 'weights';

/** It replaces any track that the node has for that path. */
export function addTrack(
  { document, animation }: Stage,
  node: Node,
  path: Path,
  times: Accessor,
  values: Accessor,
): void {
  let sampler = animation
    .listChannels()
    .find((channel) => channel.getTargetNode() === node && channel.getTargetPath() === path)
    ?.getSampler();
  if (!sampler) {
    sampler = document.createAnimationSampler();
    const channel = document.createAnimationChannel().setTargetNode(node).setTargetPath(path);
    animation.addSampler(sampler).addChannel(channel.setSampler(sampler));
  }
  sampler.setInput(times).setOutput(values);
}

/** `keys` is [times, 4], from `packRotation`. */
export function addRotations(
  stage: Stage,
  node: Node,
  times: Accessor,
  keys: Int16Array<ArrayBuffer>,
): void {
  const values = stage.document.createAccessor().setType('VEC4').setArray(keys).setNormalized(true);
  addTrack(stage, node, 'rotation', times, values);
}

/**
 * Stores a key as 16-bit integers: half the size, and true to 0.004 degrees. It takes the sign
 * nearer to the key before, since some players would spin through a flip.
 */
export function packRotation(keys: Int16Array, key: number, q: ArrayLike<number>, at = 0): void {
  const isFlipped = key > 0 && dotQuats(keys, 4 * key - 4, q, at) < 0;
  for (let c = 0; c < 4; c++)
    keys[4 * key + c] = Math.round((isFlipped ? -32767 : 32767) * q[at + c]);
}
