// What a user chooses about a PersonaPlex tower:
//
//   const model = await PersonaPlex.load(device, files, { precision: 'q4' });
//   listeningTower(model, prompt?)  // teacher-forced; open({ words, voice, keepOn })
//   speakingTower(model, options?)  // makes B's voice and text; open({ seed, voice, keepOn })
import type { SpeechFrame, SpeechOptions, SpeechTower } from '../tower.js';
import type { ChunkedVoices, Voices } from '../voices.js';

/** One of PersonaPlex's `.pt` voices: a prompt that has already been embedded. */
export interface SavedVoice {
  /** [frames, width] */
  embeddings: Float32Array;
  width: number;
  /** [17] each: the input that follows the embeddings, and the delayed tokens that wait behind it. */
  next: Int32Array;
  waiting: Int32Array;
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

/** Its `name` is "personaplex" or "moshi", after the checkpoint, whether it listens or speaks. */
export interface ListeningTower extends SpeechTower {
  /** The frames that a stream would give, made many at a time, which is much faster. */
  extract(
    voices: Voices | ChunkedVoices,
    options?: Pick<SpeechOptions, 'words' | 'voice'>,
  ): AsyncGenerator<SpeechFrame, void>;
}
