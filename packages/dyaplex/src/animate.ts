import { SAMPLE_RATE } from '@dyad/audio';
import { CODEC_FPS, FRAMES_PER_STEP } from '@dyad/rvq-vae';
import {
  createMotion,
  expectPartnerLength,
  fitMotion,
  pasteMotion,
  resampleMotion,
  sliceMotion,
  toOwnFrame,
  type Motion,
} from '@dyad/smplx';
import {
  countSamples,
  FRAME_SAMPLES,
  inSteps,
  type ChunkedVoices,
  type Voices,
} from '@dyad/speech';
import type { DyaPlex } from './model.js';
import { MotionStream, type StreamOptions } from './stream.js';

export interface AnimateOptions extends Omit<StreamOptions, 'mode'> {
  /** A's real motion, at any frame rate, spot and heading. Only B is generated then. */
  partner?: Motion;
  /** Of the result; 30 by default. */
  fps?: number;
  /** Called after each 80 ms with the seconds done. */
  onProgress?(seconds: number): void;
}

/** A whole recording as two people's motion, which lasts as long as the audio. */
export async function animate(
  model: DyaPlex,
  voices: Voices | ChunkedVoices,
  options: AnimateOptions = {},
): Promise<{ a: Motion; b: Motion }> {
  const { fps = 30 } = options;
  const partner = options.partner && toOwnFrame(options.partner);
  const samples = countSamples(voices);
  const seconds = samples / SAMPLE_RATE;
  if (partner) expectPartnerLength(partner, seconds);

  const frames = Math.ceil(samples / FRAME_SAMPLES) * FRAMES_PER_STEP;
  let a = partner
    ? fitMotion(resampleMotion(partner, CODEC_FPS), frames)
    : createMotion(frames, CODEC_FPS);
  let b = createMotion(frames, CODEC_FPS);
  const stream = new MotionStream(model, { ...options, mode: partner ? 'agent' : 'both' });
  try {
    let frame = 0;
    for await (const step of inSteps(voices)) {
      const seen = partner && sliceMotion(a, frame, frame + FRAMES_PER_STEP);
      const output = await stream.step({ ...step, partner: seen });
      if (output.a) pasteMotion(a, output.a, frame);
      pasteMotion(b, output.b, frame);
      frame += FRAMES_PER_STEP;
      options.onProgress?.(Math.min(seconds, frame / CODEC_FPS));
    }
  } finally {
    stream.dispose();
  }
  // One at a time, and over the old names, so that an hour is never held twice for both people.
  const length = Math.max(1, Math.round(seconds * fps));
  b = fitMotion(resampleMotion(b, fps), length);
  a = fitMotion(resampleMotion(partner ?? a, fps), length);
  return { a, b };
}
