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
