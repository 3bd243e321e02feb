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
  expectListener,
  FRAME_SAMPLES,
  inSteps,
  type ChunkedVoices,
  type Voices,
} from '@dyad/speech';
import { blendFrom, checkIntensity } from './intensity.js';
import type { DyaPlex } from './model.js';
import { restingPose } from './resting.js';
import { MotionStream, type StreamOptions, type StreamOutput } from './stream.js';

export interface AnimateOptions extends Omit<StreamOptions, 'mode'> {
  /** A's real motion, at any frame rate, spot and heading. Only B is generated then. */
  partner?: Motion;
  /** Of the result; 30 by default. */
  fps?: number;
  /** From 0, standing still in the `restingPose`, to 1, the default. */
  intensity?: number;
  /** Aborting it rejects at the next step. */
  signal?: AbortSignal;
  /** Called with what the stream gives for each 80 ms, before `intensity`. */
  onStep?(output: StreamOutput): void;
  /** Called after each 80 ms with the seconds done. */
  onProgress?(seconds: number): void;
}

/** A whole recording as two people's motion, which lasts as long as the audio. */
export async function animate(
  model: DyaPlex,
  voices: Voices | ChunkedVoices,
  options: AnimateOptions = {},
): Promise<{ a: Motion; b: Motion }> {
  const { fps = 30, intensity = 1 } = options;
  if (options.speech) expectListener(options.speech);
  const rest = checkIntensity(intensity) < 1 && (await restingPose(model, options.speech));
  const calm = (motion: Motion): Motion => (rest ? blendFrom(rest, motion, intensity) : motion);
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
      options.signal?.throwIfAborted();
      const seen = partner && sliceMotion(a, frame, frame + FRAMES_PER_STEP);
      const output = await stream.step({ ...step, partner: seen });
      options.onStep?.(output);
      if (output.a) pasteMotion(a, calm(output.a), frame);
      pasteMotion(b, calm(output.b), frame);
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
