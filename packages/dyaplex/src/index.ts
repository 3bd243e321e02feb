export type { ChunkedVoices, Voices } from '@dyad/speech';
export { animate, type AnimateOptions } from './animate.js';
export type { SpeechAttention } from './attention.js';
export { DECODINGS, dyaplexSchema, PRESETS } from './config.js';
export type { Decoding, DyaPlexConfig, TowerConfig } from './config.js';
export {
  conversationFiles,
  converse,
  type ConverseOptions,
  type Talker,
  type Utterance,
} from './converse.js';
export type { Mode } from './decoder.js';
export {
  encodeExample,
  encodeTokens,
  layersHeard,
  prepareExample,
  prepareMotion,
  speechStates,
  tokenise,
  type Example,
  type Recorded,
} from './examples.js';
export { blendFrom } from './intensity.js';
export { TokenLayout, WITHHELD, type CodeSlot } from './layout.js';
export { slicePassage, teacherForce, type Losses, type Passage } from './loss.js';
export { DyaPlex } from './model.js';
export { restingPose } from './resting.js';
export type { Sampling } from './sampling.js';
export { speechTowerFor } from './speech-tower.js';
export { MotionStream, type StreamInput, type StreamOptions, type StreamOutput } from './stream.js';
export { trainDyaPlex, type StoredPassage } from './train.js';
