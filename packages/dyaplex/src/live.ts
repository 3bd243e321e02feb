export { LiveAgent, type LiveEvents, type LiveOptions, type LiveState } from './live/agent.js';
export type { LiveStep, Sighting } from './live/messages.js';
export type { Pcm } from './live/pcm.js';
export type { LivePerson, LivePose } from './live/poses.js';
export { LIVE_SCRIPTS } from './live/scripts.js';
export type { LiveSpeech, LoadProgress } from './live/speech.js';
export type { AudioSource, StartOptions } from './live/sound.js';
