// Poses one moment at a time, for motion that is still being made.
import { FACE_FPS } from '@dyad/audio';
import { FACE_SHAPES, JOINT, POSE_SIZE, sliceMotion, type Motion } from '@dyad/smplx';
import type { Mesh } from '@gltf-transform/core';
import { quat, vec3 } from 'gl-matrix';
import { shownAt } from './face.js';
import { gazeTrack, type HeadPath } from './gaze.js';
import { readRig, type Pose } from './pose.js';
import { morphWeight, targetNames } from './rig.js';
import { createStage, EYES, mount, standPair } from './stage.js';
import type { Character, Mounted, Performer } from './stage.js';
import type { Staging } from './staging.js';

/** One person now. What a live agent's `sample` returns is one, and so is its `user`. */
export interface Moment {
  motion: Motion;
  /** Of the motion, perhaps fractional; 0 by default. */
  frame?: number;
  /** A weight for each of `FACE_SHAPES`. Without it the face rests. */
  face?: ArrayLike<number>;
}

/** The people of `poseScene`, posed by whatever each call gives them. */
export async function scenePoser(
  a: Character,
  b: Character,
  staging?: Staging,
): Promise<(a: Moment, b: Moment) => Record<'a' | 'b', Pose>> {
  const stage = createStage();
  const people = await standPair(stage, staging, (stand, who) =>
    mount(stage, stand, { a, b }[who]),
  );
  return (nowA, nowB) => {
    const [headA, headB] = [strike(people.a, nowA), strike(people.b, nowB)];
    if (!turnsEyes(nowA)) look(people.a, headA, headB);
    if (!turnsEyes(nowB)) look(people.b, headB, headA);
    return { a: read(people.a, headA), b: read(people.b, headB) };
  };
}

/** One person in their own frame, with no partner to look at. */
export async function personPoser(character: Character): Promise<(now: Moment) => Pose> {
  const stage = createStage();
  const person = await mount(stage, stage.document.createNode(), character);
  return (now) => read(person, strike(person, now));
}

/** A moment of a finished performance, small enough to send to a worker. Beyond its ends, it holds still. */
export function momentAt({ motion, face }: Omit<Performer, 'avatar'>, seconds: number): Moment {
  const frame = Math.max(0, Math.min(motion.frames - 1, seconds * motion.fps));
  const moment = { motion: sliceMotion(motion, frame, frame + 2), frame: frame % 1 };
  if (!face?.length) return moment;
  const at = shownAt(face, Math.round(seconds * FACE_FPS));
  return { ...moment, face: face.slice(at, at + FACE_SHAPES.length) };
}

/** Moves a person's nodes, and returns where that puts the head. */
function strike({ stand, nodes, puppet }: Mounted, { motion, frame = 0, face }: Moment): HeadPath {
  const { rotations, hips, morphs } = puppet.pose(motion, frame, face);
  for (const { name, node } of puppet.bones) nodes[node].setRotation(rotations[name]);
  nodes[puppet.bones[0].node].setTranslation(hips);
  for (const { node, target, weight } of morphs) {
    const names = targetNames(nodes[node].getMesh() as Mesh);
    nodes[node].setWeights(
      names.map((_, i) => (i === target ? weight : morphWeight(nodes[node], i))),
    );
  }
  const { eyes, head } = puppet.solve(motion, frame);
  return {
    fps: 1,
    positions: Float32Array.from(vec3.transformMat4([], eyes, stand.getMatrix())),
    rotations: Float32Array.from(quat.multiply([], stand.getRotation(), head)),
  };
}

function turnsEyes({ motion, frame = 0 }: Moment): boolean {
  const first = POSE_SIZE * Math.max(0, Math.min(motion.frames - 1, Math.round(frame)));
  return EYES.some((eye) => Math.abs(motion.rotations[first + 4 * JOINT[eye] + 3]) < 1 - 1e-6);
}

function look({ nodes, puppet }: Mounted, own: HeadPath, partner: HeadPath): void {
  const gaze = gazeTrack(own, partner);
  puppet.bones.forEach(({ node, joint }, bone) => {
    if (EYES.some((eye) => eye === joint)) nodes[node].setRotation(puppet.eyeRotation(bone, gaze));
  });
}

function read({ rig }: Mounted, { positions: [x, y, z] }: HeadPath): Pose {
  return { ...readRig(rig), eyes: [x, y, z] };
}
