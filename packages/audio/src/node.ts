export type { AudioClip } from './decode/open.js';
export { EmptyAudioError, MAX_HOURS, type AudioSource } from './decode/source.js';
export { openAudio, readAudio } from './node/open-audio.js';
export type { VoiceChunk, VoiceLayout, Voices } from './decode/voices.js';
export { openVoices, type VoicesOptions } from './node/voices.js';
export { parseTurns } from './parse-turns.js';
