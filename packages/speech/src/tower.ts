import { paddedSlice, SAMPLE_RATE } from '@dyad/audio';

/** Samples of each speaker in one step of a tower: 80 ms at 24 kHz. */
export const FRAME_SAMPLES = 1920;
/** Steps a second: 12.5. */
export const FRAME_RATE = SAMPLE_RATE / FRAME_SAMPLES;

/** What a tower makes of one step. */
export interface SpeechFrame {
  /** One [width] vector per layer, which the caller may keep. */
  states: Float32Array[];
  /** From towers that have a codec: a token for each of A's codebooks, then for each of B's. */
  tokens?: Int32Array;
  /** [FRAME_SAMPLES] of the agent's reply, from towers that speak. */
  reply?: Float32Array;
}

/** One conversation passing through a tower. Streams share no state. */
export interface SpeechStream {
  /** Takes the next `FRAME_SAMPLES` of A and of B. Await each step before the next. */
  step(a: Float32Array, b: Float32Array): SpeechFrame | Promise<SpeechFrame>;
}

/** Turns two voices into states for a motion model, hearing nothing of the future. */
export interface SpeechTower {
  /** The name by which a motion checkpoint refers to the tower. */
  readonly name: string;
  readonly layers: number;
  readonly width: number;
  open(): SpeechStream;
}

/** Streams a whole clip through a tower: `ceil(n / FRAME_SAMPLES)` frames, padded with silence. */
export async function runTower(
  tower: SpeechTower,
  a: Float32Array,
  b: Float32Array,
): Promise<SpeechFrame[]> {
  const stream = tower.open();
  const frames: SpeechFrame[] = [];
  for (let at = 0; at < Math.max(a.length, b.length); at += FRAME_SAMPLES) {
    frames.push(
      await stream.step(paddedSlice(a, at, FRAME_SAMPLES), paddedSlice(b, at, FRAME_SAMPLES)),
    );
  }
  return frames;
}
