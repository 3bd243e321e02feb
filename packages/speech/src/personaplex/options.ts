// What a user chooses about a PersonaPlex tower.
import type { SpeechFrame, SpeechOptions, SpeechStream, SpeechTower } from '../tower.js';
import type { ChunkedVoices, Voices } from '../voices.js';

/** One of PersonaPlex's `.pt` voices: a prompt that has already been embedded. */
export interface SavedVoice {
  /** [frames, width] */
  embeddings: Float32Array;
  width: number;
  /** [2, 17]: the last two frames as tokens, since the delay keeps parts of them out of the embeddings. */
  frames: Int32Array;
}

/** The hybrid system prompt. Moshi was trained with none, and gets none unless it is asked for. */
export interface PromptOptions {
  /** Who B is, in words. By default, "You enjoy having a good conversation." */
  role?: string;
  /** How B sounds: a name in `model.voices` (NATF2 by default), a clip at 24 kHz, or from `readVoice`. */
  voice?: string | Float32Array | SavedVoice;
}

export interface Sampling {
  /** 0 takes the likeliest token. */
  temperature?: number;
  topK?: number;
}

export interface SpeakingOptions extends PromptOptions {
  /** 0 by default. */
  seed?: number;
  /** By default, temperature 0.7 and the top 25. */
  text?: Sampling;
  /** By default, temperature 0.8 and the top 250. */
  audio?: Sampling;
}

export interface PromptedStream extends SpeechStream {
  /** Settles when the prompt has run. A step waits for it. */
  readonly ready: Promise<void>;
  step(a: Float32Array, b: Float32Array): Promise<SpeechFrame>;
  dispose(): void;
}

/** Its `name` is "personaplex" or "moshi", after the checkpoint, whether it listens or speaks. */
export interface PromptedTower extends SpeechTower {
  open(options?: SpeechOptions): PromptedStream;
}

export interface ListeningTower extends PromptedTower {
  /** The frames that a stream would give, made many at a time, which is much faster. */
  extract(
    voices: Voices | ChunkedVoices,
    options?: Pick<SpeechOptions, 'words' | 'voice'>,
  ): AsyncGenerator<SpeechFrame, void>;
}
