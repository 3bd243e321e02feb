import { createMotion, POSE_SIZE, sliceMotion, type Motion } from './motion.js';

/** Recorders stop a little apart. A wider gap means that motion and audio do not belong together. */
const MAX_GAP_SECONDS = 1;

/** Writes `piece` into `motion` from `frame` on. */
export function pasteMotion(motion: Motion, piece: Motion, frame: number): void {
  if (motion.face && piece.face && motion.face.width !== piece.face.width) {
    throw new Error(
      `The piece's face has ${piece.face.width} values a frame and the motion's ${motion.face.width}; drop one face, or make them alike.`,
    );
  }
  motion.rotations.set(piece.rotations, frame * POSE_SIZE);
  motion.pelvis.set(piece.pelvis, frame * 3);
  if (piece.face) {
    const { width, values } = piece.face;
    motion.face ??= { width, values: new Float32Array(motion.frames * width) };
    motion.face.values.set(values, frame * width);
  }
  if (piece.valid) (motion.valid ??= new Uint8Array(motion.frames).fill(1)).set(piece.valid, frame);
  else motion.valid?.fill(1, frame, frame + piece.frames);
}

/** Cut to `frames`, or held in its last pose until then. */
export function fitMotion(motion: Motion, frames: number): Motion {
  if (motion.frames >= frames)
    return motion.frames === frames ? motion : sliceMotion(motion, 0, frames);
  const result = createMotion(frames, motion.fps);
  pasteMotion(result, motion, 0);
  const last = sliceMotion(motion, motion.frames - 1);
  for (let frame = motion.frames; frame < frames; frame++) pasteMotion(result, last, frame);
  return result;
}

/** Throws unless a partner's motion lasts about as long as the audio that it goes with. */
export function expectPartnerLength({ frames, fps }: Motion, seconds: number): void {
  if (Math.abs(frames / fps - seconds) <= MAX_GAP_SECONDS) return;
  throw new Error(
    `The partner's motion lasts ${(frames / fps).toFixed(1)} s and the audio ${seconds.toFixed(1)} s; cut them to the same stretch of time.`,
  );
}
