import type { Vector } from '@dyad/gaussian-splat';
import type { Accessor, Animation, Node, vec3, vec4 } from '@gltf-transform/core';
import { mat4, quat } from 'gl-matrix';
import { morphWeight, type Rig } from './rig.js';
import { createStage, place, placePair, type Performer, type Placed } from './stage.js';
import type { Staging } from './staging.js';

/** One person at one moment. With the `cloud` of their avatar, it is an instance to draw. */
export interface Pose {
  /** [jointCount, 16] from the bind pose to the scene. */
  joints: Float32Array;
  morphWeights: Float32Array;
  /** Midway between the eyes, for aiming a camera. */
  eyes: Vector;
}

/** The scene of `buildScene` as poses at any time. Beyond its ends, a motion holds still. */
export async function poseScene(
  a: Performer,
  b: Performer,
  staging?: Staging,
): Promise<(seconds: number) => Record<'a' | 'b', Pose>> {
  const stage = createStage();
  const people = await placePair(stage, a, b, staging);
  return (seconds) => {
    seek(stage.animation, seconds);
    return { a: readPose(people.a, seconds), b: readPose(people.b, seconds) };
  };
}

/** One person in their own frame, with no partner to look at. */
export async function posePerson(performer: Performer): Promise<(seconds: number) => Pose> {
  const stage = createStage();
  const person = await place(stage, stage.document.createNode(), performer);
  return (seconds) => {
    seek(stage.animation, seconds);
    return readPose(person, seconds);
  };
}

/** Moves the nodes to a time. A stage's keys are evenly spaced from 0. */
function seek(animation: Animation, seconds: number): void {
  if (Number.isNaN(seconds)) throw new RangeError('The time is NaN; give a number of seconds.');
  for (const channel of animation.listChannels()) {
    const node = channel.getTargetNode() as Node;
    const times = channel.getSampler()?.getInput() as Accessor;
    const values = channel.getSampler()?.getOutput() as Accessor;
    const last = times.getCount() - 1;
    const position = last && last * Math.min(1, Math.max(0, seconds / times.getScalar(last)));
    const share = position % 1;
    const perKey = values.getCount() / times.getCount();
    const [from, to] = [Math.floor(position), Math.ceil(position)].map((key) =>
      Array.from({ length: perKey }, (_, i) => values.getElement(key * perKey + i, [0])).flat(),
    );
    const blended = from.map((value, i) => value + share * (to[i] - value));
    const path = channel.getTargetPath();
    if (path === 'weights') node.setWeights(blended);
    else if (path === 'translation') node.setTranslation(blended as vec3);
    else node.setRotation(quat.normalize(blended, quat.slerp(blended, from, to, share)) as vec4);
  }
}

/** What splats need of a rig, as its nodes now stand. */
export function readRig({ bones, morphs }: Rig): Omit<Pose, 'eyes'> {
  const joints = new Float32Array(16 * bones.length);
  bones.forEach(({ node, inverseBind }, bone) =>
    mat4.multiply(joints.subarray(16 * bone), node.getWorldMatrix(), inverseBind),
  );
  const morphWeights = Float32Array.from(morphs, ({ node, target }) => morphWeight(node, target));
  return { joints, morphWeights };
}

function readPose({ rig, head }: Placed, seconds: number): Pose {
  const frame = Math.min(head.positions.length / 3 - 1, Math.max(0, seconds * head.fps));
  const [x, y, z] = [0, 1, 2].map((axis) => {
    const [from, to] = [Math.floor, Math.ceil].map(
      (round) => head.positions[3 * round(frame) + axis],
    );
    return from + (frame % 1) * (to - from);
  });
  return { ...readRig(rig), eyes: [x, y, z] };
}
