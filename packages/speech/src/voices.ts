import { concat, paddedSlice } from '@dyad/audio';
import { FRAME_SAMPLES } from './tower.js';

/** Mono samples of each person at 24 kHz. */
export interface Voices {
  a: Float32Array;
  b: Float32Array;
}

/** A recording too long to hold, in chunks of any size. `samples` is its whole length. */
export interface ChunkedVoices extends AsyncIterable<Voices> {
  samples: number;
}

/** The length of a recording, which may not be empty. */
export function countSamples(voices: Voices | ChunkedVoices): number {
  const samples = 'samples' in voices ? voices.samples : Math.max(voices.a.length, voices.b.length);
  if (samples === 0) throw new Error('There is no audio to animate; give at least one sample.');
  return samples;
}

/** A recording as steps of 1,920 samples. Silence fills the last. */
export async function* inSteps(voices: Voices | ChunkedVoices): AsyncGenerator<Voices, void> {
  const cut = ({ a, b }: Voices, start: number, length: number): Voices => ({
    a: paddedSlice(a, start, length),
    b: paddedSlice(b, start, length),
  });
  let rest: Voices = { a: new Float32Array(), b: new Float32Array() };
  let missing = countSamples(voices);
  for await (const chunk of 'samples' in voices ? voices : [voices]) {
    const all = rest.a.length
      ? { a: concat([rest.a, chunk.a]), b: concat([rest.b, chunk.b]) }
      : chunk;
    const length = Math.max(all.a.length, all.b.length);
    let at = 0;
    for (; at + FRAME_SAMPLES <= length; at += FRAME_SAMPLES) yield cut(all, at, FRAME_SAMPLES);
    rest = cut(all, at, length - at);
    missing -= at;
  }
  if (Math.ceil(missing / FRAME_SAMPLES) !== Math.sign(rest.a.length)) {
    throw new Error('The audio does not have the length that it declared.');
  }
  if (rest.a.length) yield cut(rest, 0, FRAME_SAMPLES);
}
