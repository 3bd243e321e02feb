export { prosody, PROSODY_LAYOUT, PROSODY_SPEAKER_WIDTH } from './prosody.js';
export {
  FRAME_RATE,
  FRAME_SAMPLES,
  runTower,
  type SpeechFrame,
  type SpeechStream,
  type SpeechTower,
} from './tower.js';
export { countSamples, inSteps, type ChunkedVoices, type Voices } from './voices.js';
