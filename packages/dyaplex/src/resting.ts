import { sliceMotion, type Motion } from '@dyad/smplx';
import { FRAME_SAMPLES, type SpeechTower } from '@dyad/speech';
import type { DyaPlex } from './model.js';
import { MotionStream } from './stream.js';

/** Long enough for the codec's decoder to forget that it started empty. */
const SETTLING_STEPS = 12;

const SILENCE = new Float32Array(FRAME_SAMPLES);

/** The model's own idea of standing still: one frame of its likeliest motion in a silent room. */
export async function restingPose(model: DyaPlex, speech?: SpeechTower): Promise<Motion> {
  if (speech?.speaks)
    throw new Error('A tower that speaks keeps no room silent; give the one that listens.');
  const stream = new MotionStream(model, {
    mode: 'agent',
    temperature: 0,
    pinned: true,
    speech,
    words: [],
  });
  try {
    for (let step = 1; ; step++) {
      const { b } = await stream.step({ a: SILENCE, b: SILENCE });
      if (step === SETTLING_STEPS) return sliceMotion(b, 1);
    }
  } finally {
    stream.dispose();
  }
}
