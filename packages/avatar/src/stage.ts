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

export const EYES = ['left_eye_smplhf', 'right_eye_smplhf'] as const;

export interface Character {
  /** The bytes of a rigged .glb or .vrm file. */
  avatar: Uint8Array;
  /** The avatar's bones for the joints whose names are not recognised. */
  map?: JointMap;
}

export interface Performer extends Character {
  /** In the person's own frame: at the origin, facing +Z. */
  motion: Motion;
  /** [frames, 4], from `FaceStream` or `followFaces`. Without it the face rests. */
  face?: Float32Array;
}

export interface Mounted {
  stand: Node;
  /** By their indices in the avatar's file. */
  nodes: Node[];
  puppet: Puppet;
  rig: Rig;
  dropped: string[];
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
  const people = await standPair(stage, staging, (stand, who) =>
    place(stage, stand, { a, b }[who]),
  );
  people.a.lookAt(people.b.head);
  people.b.lookAt(people.a.head);
  return people;
}

/** Makes a node for each of two people to stand on, and has `fill` put them there. */
export async function standPair<Person>(
  stage: Stage,
  staging: Staging | undefined,
  fill: (stand: Node, who: 'a' | 'b') => Promise<Person>,
): Promise<Record<'a' | 'b', Person>> {
  const stands = standsOf(staging);
  const standAt = (who: 'a' | 'b'): Promise<Person> => {
    const { translation, rotation } = stands[who];
    const stand = stage.document.createNode(who).setTranslation(translation).setRotation(rotation);
    return fill(stand, who).catch((cause: unknown) => {
      throw new Error(`Person ${who.toUpperCase()}: ${(cause as Error).message}`, { cause });
    });
  };
  return { a: await standAt('a'), b: await standAt('b') };
}

/** Hangs an avatar from the node `stand`, at rest. */
export async function mount(
  stage: Stage,
  stand: Node,
  { avatar, map }: Character,
): Promise<Mounted> {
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
  return { stand, nodes, puppet, rig, dropped };
}

/** Hangs a person from the node `stand`, and keys their performance. */
export async function place(stage: Stage, stand: Node, performer: Performer): Promise<Placed> {
  const { motion, face = new Float32Array() } = performer;
  const { nodes, puppet, rig, dropped } = await mount(stage, stand, performer);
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
