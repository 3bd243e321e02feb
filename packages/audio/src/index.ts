export { Blinker } from './face/blink.js';
export { MouthFollower, type Mouth } from './face/mouth.js';
export { FACE_FPS, FaceStream, type Faces } from './face/stream.js';
export { FEATURE_HOP, FeatureStream, SPEECH_MEL, type Features } from './features.js';
export { LogMelStream, type MelOptions } from './mel.js';
export { detectOnsets } from './onsets.js';
export { resample, Resampler, type ResampleFilter } from './resample.js';
export { assertFinite, concat, mixToMono, paddedSlice, SAMPLE_RATE } from './samples.js';
export {
  detectSpeech,
  VoiceActivityStream,
  type Interval,
  type VoiceHop,
} from './voice-activity.js';
export { encodePcm16, encodeWav, wavHeader } from './wav-write.js';
export { decodeText, parseTurns } from './parse-turns.js';
export { splitByTurns, type SpeakerTurns, type Turns } from './turns.js';
