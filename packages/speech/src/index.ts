export { prosody, PROSODY_LAYOUT, PROSODY_SPEAKER_WIDTH } from './prosody.js';
export {
  FRAME_RATE,
  FRAME_SAMPLES,
  runTower,
  type SpeechFrame,
  type SpeechOptions,
  type SpeechStream,
  type SpeechTower,
  type TimedWord,
} from './tower.js';
export { countSamples, inSteps, type ChunkedVoices, type Voices } from './voices.js';
export { withVoice } from './with-voice.js';
export {
  filesOf,
  type DownloadOptions,
  type DownloadProgress,
  type ModelFiles,
} from './files/model-files.js';
export { fetchModel, MODEL_CACHE } from './files/web.js';
export type { Encoded, MimiDecoder, MimiEncoder } from './mimi/codec.js';
export type { MimiConfig } from './mimi/config.js';
export type { StepSizes } from './mimi/memory.js';
export { Mimi } from './mimi/mimi.js';
export type { DecodingStream, EncodingOptions, EncodingStream } from './mimi/streams.js';
export { mimiTower } from './mimi/tower.js';
export type { MimiOptions } from './mimi/weights.js';
export { expectListener, listenTo, swapVoices, voiceSample, type Speaker } from './recordings.js';
