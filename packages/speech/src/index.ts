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
export { isHubId } from './files/hub.js';
export { fetchModel, MODEL_CACHE } from './files/web.js';
export type { Encoded, MimiDecoder, MimiEncoder } from './mimi/codec.js';
export type { MimiConfig } from './mimi/config.js';
export type { StepSizes } from './mimi/memory.js';
export { Mimi } from './mimi/mimi.js';
export type { DecodingStream, EncodingOptions, EncodingStream } from './mimi/streams.js';
export { mimiTower, type MimiTower } from './mimi/tower.js';
export type { MimiOptions } from './mimi/weights.js';
export { expectListener, listenTo, swapVoices, voiceSample, type Speaker } from './recordings.js';
export type { PersonaPlexConfig } from './personaplex/config.js';
export { innerMonologue } from './personaplex/monologue.js';
export type * from './personaplex/options.js';
export { PersonaPlex, type PersonaPlexOptions } from './personaplex/personaplex.js';
export type { Tokenizer } from './personaplex/tokenizer.js';
export { listeningTower, speakingTower } from './personaplex/towers.js';
export { readVoice } from './personaplex/voice-files.js';
