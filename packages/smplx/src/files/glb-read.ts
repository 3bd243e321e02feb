import type { Document, GLTF } from '@gltf-transform/core';
import { JOINT } from '../joints.js';
import { checkMotion, type Motion, POSE_SIZE } from '../motion.js';
import { retarget, type RetargetOptions } from '../retarget/retarget.js';
import { FACE_ACCESSOR, VALID_ACCESSOR } from './glb-write.js';
import { gltfClip } from './gltf-clip.js';
import { readAnimation, splitGlb } from './gltf-open.js';
import type { NoteOptions } from './notes.js';
import { gazeNodeOf, humanoidOf } from './vrm-humanoid.js';

export interface GlbOptions extends RetargetOptions, NoteOptions {
  /** The name of the animation to read, when the file holds several. */
  animation?: string;
}

/** Reads the animation of one humanoid in a .glb, .vrm or .vrma file, retargeted to our skeleton. */
export async function readGlbMotion(bytes: Uint8Array, options: GlbOptions = {}): Promise<Motion> {
  const file = await splitGlb(bytes);
  const humanoid = humanoidOf(file.json);
  const { animations = [] } = file.json;
  // Of several animations in a VRMA file, the first is the one that is played.
  const isFirst = humanoid?.version === 'vrma' && options.animation === undefined;
  const animation = chooseAnimation(
    isFirst ? animations.slice(0, 1) : animations,
    options.animation,
  );
  if (humanoid?.nodes.every((node) => node < 0)) {
    throw new Error('The file declares no humanoid bones; export it with its skeleton.');
  }

  const document = await readAnimation(file, animation);
  const clip = gltfClip(document, humanoid?.nodes);
  const motion = retarget(clip, options);
  const gaze = clip.rotationsOf(gazeNodeOf(file.json));
  for (let frame = 0; gaze && frame < motion.frames; frame++) {
    for (const eye of [JOINT.left_eye_smplhf, JOINT.right_eye_smplhf]) {
      motion.rotations.set(gaze.subarray(frame * 4, frame * 4 + 4), frame * POSE_SIZE + eye * 4);
    }
  }
  readFaceAndMask(document, motion);
  const vrma = file.json.extensions?.VRMC_vrm_animation as { expressions?: unknown } | undefined;
  if (vrma?.expressions || animation.channels.some(({ target }) => target.path === 'weights'))
    options.onNote?.(
      "A file's morph targets and expressions are left out; only its bones are read.",
    );
  checkMotion(motion);
  return motion;
}

function chooseAnimation(all: GLTF.IAnimation[], name: string | undefined): GLTF.IAnimation {
  if (all.length === 0) throw new Error('The file holds no animation; export it with one.');
  const chosen = all.filter((animation) => name === undefined || (animation.name ?? '') === name);
  if (chosen.length === 1) return chosen[0];
  const names = all.map((animation) => JSON.stringify(animation.name ?? '')).join(', ');
  throw new Error(
    name === undefined
      ? `The file holds ${all.length} animations (${names}); name one with --animation in dyad convert, or export it alone.`
      : `No single animation is called ${JSON.stringify(name)}; the file holds ${names}.`,
  );
}

function readFaceAndMask(document: Document, motion: Motion): void {
  const accessors = document.getRoot().listAccessors();
  const [face, valid] = [FACE_ACCESSOR, VALID_ACCESSOR].map((name) =>
    accessors.find((accessor) => accessor.getName() === name)?.getArray(),
  );
  if (face) {
    motion.face = {
      width: Math.round(face.length / motion.frames),
      values: new Float32Array(face),
    };
  }
  if (valid) motion.valid = new Uint8Array(valid);
}
