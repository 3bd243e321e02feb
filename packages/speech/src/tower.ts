import { paddedSlice, SAMPLE_RATE } from '@dyad/audio';
import type { Device, Tensor } from '@dyad/core-tensor';

/** Samples of each speaker in one step of a tower: 80 ms at 24 kHz. */
export const FRAME_SAMPLES = 1920;
/** Steps a second: 12.5. */
export const FRAME_RATE = SAMPLE_RATE / FRAME_SAMPLES;

/** A word of a transcript. Times are seconds from the stream's first sample. */
export interface TimedWord {
  word: string;
  start: number;
  end: number;
}

/** What is particular to one conversation. A tower ignores what it has no use for. */
export interface SpeechOptions {
  /** What B says, in order, for a tower that listens and has an inner monologue. */
  words?: readonly TimedWord[];
  /** A clip of B's voice at 24 kHz, for a tower that is prompted with one, in place of its own. */
  voice?: Float32Array;
  /** For a tower that speaks, in place of its own. */
  seed?: number;
  /** A tower that runs on this very device reads no states back, and gives `deviceStates`. */
  keepOn?: Device;
}

/** What a tower makes of one step. */
export interface SpeechFrame {
  /** One [width] vector per layer, which the caller may keep. Empty beside `deviceStates`. */
  states: Float32Array[];
  /** Under `keepOn`, a tensor of `width` values per layer: the stream's own, good until its next step. */
  deviceStates?: readonly Tensor[];
  /** From towers that have a codec: a token for each of A's codebooks, then for each of B's. */
  tokens?: Int32Array;
  /** From towers that speak, at every step: [FRAME_SAMPLES] of B's voice, to be played next. */
  reply?: Float32Array;
  /** From towers that speak: what this step adds to B's words, spaces included. Mostly empty. */
  text?: string;
}

/** One conversation passing through a tower. Streams share no state. */
export interface SpeechStream {
  /**
   * Takes the next `FRAME_SAMPLES` of A and of B. Await each step before the next.
   * A tower that speaks makes B's voice itself, and ignores `b`.
   */
  step(a: Float32Array, b: Float32Array): SpeechFrame | Promise<SpeechFrame>;
  /** Frees what the stream holds on a device. The tower's weights stay. */
  dispose?(): void;
}

/** Turns two voices into states for a motion model, hearing nothing of the future. */
export interface SpeechTower {
  /** The name by which a motion checkpoint refers to the tower. */
  readonly name: string;
  readonly layers: number;
  readonly width: number;
  /** Whether it makes B's voice itself, and gives it as each frame's `reply`. */
  readonly speaks?: boolean;
  open(options?: SpeechOptions): SpeechStream;
}

/** Streams a whole clip through a tower: `ceil(n / FRAME_SAMPLES)` frames, padded with silence. */
export async function runTower(
  tower: SpeechTower,
  a: Float32Array,
  b: Float32Array,
  options?: Omit<SpeechOptions, 'keepOn'>,
): Promise<SpeechFrame[]> {
  const stream = tower.open(options);
  try {
    const frames: SpeechFrame[] = [];
    for (let at = 0; at < Math.max(a.length, b.length); at += FRAME_SAMPLES) {
      frames.push(
        await stream.step(paddedSlice(a, at, FRAME_SAMPLES), paddedSlice(b, at, FRAME_SAMPLES)),
      );
    }
    return frames;
  } finally {
    stream.dispose?.();
  }
}
