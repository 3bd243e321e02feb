import type { FaceShape } from '@dyad/smplx';
import { createStage, place, placePair, type Performer, type Stage } from './stage.js';
import type { Staging } from './staging.js';
import { writeAnimatedGlb } from './write.js';

export interface Scene {
  glb: Uint8Array;
  /** The face shapes for which each avatar has no morph target. Everything else still moves. */
  missing: { a: FaceShape[]; b: FaceShape[] };
  /** What the file leaves out of each avatar: extensions by name, and `animations`. */
  dropped: { a: string[]; b: string[] };
}

/** Stands two people face to face, A on the left as seen from +Z, under one animation. */
export async function buildScene(a: Performer, b: Performer, staging?: Staging): Promise<Scene> {
  const stage = createStage();
  const people = await placePair(stage, a, b, staging);
  return {
    glb: await write(stage),
    missing: { a: people.a.missing, b: people.b.missing },
    dropped: { a: people.a.dropped, b: people.b.dropped },
  };
}

/** One person in their own frame, under one animation. */
export async function buildPerson(
  performer: Performer,
): Promise<{ glb: Uint8Array; missing: FaceShape[]; dropped: string[] }> {
  const stage = createStage('motion');
  const { missing, dropped } = await place(stage, stage.document.createNode(), performer);
  return { glb: await write(stage), missing, dropped };
}

function write({ document, animation }: Stage): Promise<Uint8Array> {
  const [buffer] = document.getRoot().listBuffers();
  for (const accessor of document.getRoot().listAccessors()) {
    // Replacing a track can leave its keys unused, with the root as their only parent.
    if (accessor.listParents().length === 1) accessor.dispose();
    else accessor.setBuffer(buffer);
  }
  return writeAnimatedGlb(document, animation);
}
