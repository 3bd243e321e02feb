import { FaceStream, FEATURE_HOP, paddedSlice, type Faces } from '@dyad/audio';
import { FACE_SHAPES } from '@dyad/smplx';

/** The faces of a whole clip. The shorter voice continues as silence. */
export function followFaces(a: Float32Array, b: Float32Array, seed = 0): Faces {
  const stream = new FaceStream(seed);
  const frames = Math.ceil(Math.max(a.length, b.length) / FEATURE_HOP);
  const width = FACE_SHAPES.length;
  const faces = { a: new Float32Array(frames * width), b: new Float32Array(frames * width) };
  for (let frame = 0; frame < frames; frame++) {
    const at = frame * FEATURE_HOP;
    const next = stream.push(paddedSlice(a, at, FEATURE_HOP), paddedSlice(b, at, FEATURE_HOP));
    faces.a.set(next.a, frame * width);
    faces.b.set(next.b, frame * width);
  }
  return faces;
}

/** A causal mouth trails its sound by about this many frames, which a finished track can make up. */
const LEAD_FRAMES = 2;

/** Where the weights to show at a frame begin in a finished track. Beyond its ends, it holds still. */
export function shownAt(face: Float32Array, frame: number): number {
  const width = FACE_SHAPES.length;
  return Math.max(0, Math.min(face.length - width, (frame + LEAD_FRAMES) * width));
}

export function checkFaceTrack(face: Float32Array): void {
  const width = FACE_SHAPES.length;
  if (face.length % width === 0 && face.every(Number.isFinite)) return;
  throw new Error(`A face track needs ${width} finite weights a frame; take it from FaceStream.`);
}
