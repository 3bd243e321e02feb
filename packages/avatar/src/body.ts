import { checkMotion, type Motion, type Puppet } from '@dyad/smplx';
import type { Accessor, Node } from '@gltf-transform/core';
import { quat, vec3 } from 'gl-matrix';
import type { HeadPath } from './gaze.js';
import type { Stage } from './stage.js';
import { addRotations, addTrack, packRotation } from './tracks.js';

/** Keys a motion on an avatar's `nodes`, which hang from `stand`. Returns the times of the keys, and the path of the head. */
export function animateBody(
  stage: Stage,
  stand: Node,
  nodes: Node[],
  puppet: Puppet,
  motion: Motion,
): { times: Accessor; head: HeadPath } {
  checkMotion(motion);
  const { frames, fps } = motion;
  if (frames === 0) throw new Error('The motion has no frames; give at least one.');
  const tracks = puppet.bones.map(() => new Int16Array(4 * frames));
  const travel = new Float32Array(3 * frames);
  const head = {
    fps,
    positions: new Float32Array(3 * frames),
    rotations: new Float32Array(4 * frames),
  };
  const [placement, turn] = [stand.getMatrix(), stand.getRotation()];
  const [position, rotation] = [vec3.create(), quat.create()];
  for (let frame = 0; frame < frames; frame++) {
    const solved = puppet.solve(motion, frame);
    tracks.forEach((keys, bone) => packRotation(keys, frame, solved.rotations, 4 * bone));
    travel.set(solved.hips, 3 * frame);
    head.positions.set(vec3.transformMat4(position, solved.eyes, placement), 3 * frame);
    head.rotations.set(quat.multiply(rotation, turn, solved.head), 4 * frame);
  }

  const { document, animation } = stage;
  const times = document
    .createAccessor()
    .setArray(Float32Array.from({ length: frames }, (_, frame) => frame / fps));
  // This track keeps every key even when it is still, since it gives the animation its length.
  const hips = document.createAccessor().setType('VEC3').setArray(travel);
  addTrack(stage, nodes[puppet.bones[0].node], 'translation', times, hips);
  const start = document.createAccessor().setArray(Float32Array.of(0));
  puppet.bones.forEach(({ node }, bone) => {
    const keys = tracks[bone];
    const isStill = keys.every((value, i) => value === keys[i % 4]);
    addRotations(stage, nodes[node], isStill ? start : times, isStill ? keys.slice(0, 4) : keys);
  });
  animation.setExtras({ ...animation.getExtras(), fps });
  return { times, head };
}
