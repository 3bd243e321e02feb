import { FEATURE_HOP } from '../features.js';
import { SAMPLE_RATE } from '../samples.js';
import { VoiceActivityStream } from '../voice-activity.js';
import { Blinker } from './blink.js';
import { MouthFollower } from './mouth.js';

/** Frames a second in a face track. */
export const FACE_FPS = SAMPLE_RATE / FEATURE_HOP;

/** Each person's face track: [frames, 4] of open, round, spread and blink. An hour of one takes 3 MB. */
export interface Faces {
  a: Float32Array;
  b: Float32Array;
}

/** Turns two people's audio into their faces as it arrives. Chunks may have any length. */
export class FaceStream {
  /** Who is speaking at the end of the audio so far. */
  readonly talking = { a: false, b: false };
  private readonly voices = new VoiceActivityStream();
  private readonly mouths = { a: new MouthFollower(), b: new MouthFollower() };
  private readonly lids: Record<keyof Faces, Blinker>;

  constructor(seed = 0) {
    this.lids = { a: new Blinker(2 * seed), b: new Blinker(2 * seed + 1) };
  }

  /** Takes equally many samples of each person at 24 kHz; returns the frames they complete. */
  push(a: Float32Array, b: Float32Array): Faces {
    const hops = this.voices.push(a, b);
    const track = (person: keyof Faces) =>
      Float32Array.from(
        hops.flatMap(({ [person]: hop }) => {
          const { open, round, spread } = this.mouths[person].advance(hop);
          this.talking[person] = hop.active;
          return [open, round, spread, this.lids[person].advance(1 / FACE_FPS, hop.active)];
        }),
      );
    return { a: track('a'), b: track('b') };
  }
}
