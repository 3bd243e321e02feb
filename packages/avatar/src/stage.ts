// People as glTF nodes under one animation, which `buildScene` writes and `poseScene` plays.
import { JOINT, POSE_SIZE, Puppet, type FaceShape, type JointMap, type Motion } from '@dyad/smplx';
import { Document, type Animation, type Node } from '@gltf-transform/core';
import { animateBody } from './body.js';
import { importAvatar } from './documents.js';
import { gazeTrack, type HeadPath } from './gaze.js';
import { animateFace } from './morphs.js';
import { rigOf, type Rig } from './rig.js';
import { standsOf, type Staging } from './staging.js';
import { addRotations, packRotation } from './tracks.js';

const EYES = ['left_eye_smplhf', 'right_eye_smplhf'] as const;

export interface Performer {
  /** The bytes of a rigged .glb or .vrm file. */
  avatar: Uint8Array;
  /** The avatar's bones for the joints whose names are not recognised. */
  map?: JointMap;
  /** In the person's own frame: at the origin, facing +Z. */
  motion: Motion;
  /** [frames, 4], from `FaceStream` or `followFaces`. Without it the face rests. */
  face?: Float32Array;
}

export interface Placed {
  /** Turns the eyes to the partner, unless the motion itself moves them. */
  lookAt(partner: HeadPath): void;
  head: HeadPath;
  missing: FaceShape[];
  dropped: string[];
  rig: Rig;
}

export interface Stage {
  document: Document;
  animation: Animation;
}

export function createStage(name = 'conversation'): Stage {
  const document = new Document();
  document.createBuffer();
  document.getRoot().setDefaultScene(document.createScene(name));
  return { document, animation: document.createAnimation(name) };
}

/** Stands two people face to face, looking at each other. */
export async function placePair(
  stage: Stage,
  a: Performer,
  b: Performer,
  staging?: Staging,
): Promise<Record<'a' | 'b', Placed>> {
  const stands = standsOf(staging);
  const placeAt = (name: 'a' | 'b', performer: Performer): Promise<Placed> => {
    const { translation, rotation } = stands[name];
    const stand = stage.document.createNode(name).setTranslation(translation).setRotation(rotation);
    return place(stage, stand, performer).catch((cause: unknown) => {
      throw new Error(`Person ${name.toUpperCase()}: ${(cause as Error).message}`, { cause });
    });
  };
  const left = await placeAt('a', a);
  const right = await placeAt('b', b);
  left.lookAt(right.head);
  right.lookAt(left.head);
  return { a: left, b: right };
}

/** Hangs a person from the node `stand`, and keys their performance. */
export async function place(
  stage: Stage,
  stand: Node,
  { avatar, map, motion, face = new Float32Array() }: Performer,
): Promise<Placed> {
  const imported = await importAvatar(stage.document, avatar);
  const { nodes, unit, dropped } = imported;
  const puppet = new Puppet(avatar, { map });
  const rig = rigOf(imported);
  const scene = stage.document
    .getRoot()
    .listScenes()[0]
    .addChild(stand.setScale([unit, unit, unit]));
  for (const top of imported.tops) {
    // A skinned mesh goes where its joints do, and glTF wants it at the top of the scene.
    if (top.getSkin() && !top.listChildren().length)
      scene.addChild(top.setName([stand.getName(), top.getName()].filter(Boolean).join('_')));
    else stand.addChild(top);
  }
  const { times, head } = animateBody(stage, stand, nodes, puppet, motion);
  animateFace(stage, nodes, puppet.targets, face, (motion.frames - 1) / motion.fps);

  const lookAt = (partner: HeadPath): void => {
    if (EYES.some((eye) => moves(motion, JOINT[eye]))) return;
    const gaze = gazeTrack(head, partner);
    puppet.bones.forEach(({ node, joint }, bone) => {
      if (!EYES.some((eye) => eye === joint)) return;
      const keys = new Int16Array(gaze.length);
      for (let key = 0; key < motion.frames; key++)
        packRotation(keys, key, puppet.eyeRotation(bone, gaze.subarray(4 * key, 4 * key + 4)));
      addRotations(stage, nodes[node], times, keys);
    });
  };
  return { lookAt, head, missing: puppet.lacks.shapes, dropped, rig };
}

function moves({ rotations, frames }: Motion, joint: number): boolean {
  for (let frame = 1; frame < frames; frame++) {
    for (let at = 4 * joint; at < 4 * joint + 4; at++)
      if (Math.abs(rotations[frame * POSE_SIZE + at] - rotations[at]) >= 1e-7) return true;
  }
  return false;
}
