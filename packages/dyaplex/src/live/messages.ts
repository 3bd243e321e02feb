// What passes between the three threads. Times are seconds on the AudioContext's clock.
//
//   page --speech--> worklet --hops--> worker --faces, steps--> page
//                            <-replies-
//
// Sound goes straight between the worklet and the worker, so a busy page starves neither.
import type { Faces } from '@dyad/audio';
import type { DeviceInfo, DeviceKind } from '@dyad/core-tensor';
import type { Motion } from '@dyad/smplx';
import type { Voices } from '@dyad/speech';
import type { StreamOptions, StreamOutput } from '../stream.js';
import type { LoadProgress, TowerRequest } from './speech.js';

export const PROCESSOR = 'dyad-live';

/** 20 ms of the user (A) and the agent (B) at 24 kHz. */
export interface Hop extends Voices {
  time: number;
}

export type Talking = Record<'a' | 'b', boolean>;

/** The user as a camera sees them, facing +Z. Of several frames, the last counts. */
export interface Sighting {
  motion: Motion;
  upperBodyOnly?: boolean;
}

/** 80 ms of the conversation: what was heard, and what the model made of it. */
export interface LiveStep extends StreamOutput {
  /** When the sound began, on the clock of the agent's `AudioContext`. */
  time: number;
  /** 1,920 samples of each at 24 kHz. */
  voices: Voices;
  /** [4, 4] of each. */
  faces: Faces;
  talking: Talking;
  /** How long the model took. */
  milliseconds: number;
  /** Seconds from the end of the sound until the page had this step. */
  delay: number;
}

export type ModelOptions = Omit<StreamOptions, 'speech' | 'words' | 'voice'> & {
  device?: DeviceKind;
};

/** `bin` is a port whose other end is closed. */
export type ToWorklet =
  | { type: 'connect'; port: MessagePort; bin: MessagePort }
  | { type: 'play'; samples: Float32Array }
  | { type: 'interrupt' | 'stop' };

/** From the worker to the worklet: a reply to play, or how many more hops it has read. */
export type Answer = Float32Array | number;

export interface Load {
  type: 'load';
  file: ArrayBuffer | Uint8Array;
  options: ModelOptions;
  tower?: TowerRequest;
}

export type ToWorker =
  Load | { type: 'connect'; port: MessagePort } | { type: 'see'; sighting: Sighting };

export type FromEngine =
  | { type: 'faces'; time: number; faces: Faces; talking: Talking }
  | { type: 'step'; step: Omit<LiveStep, 'delay'> }
  | { type: 'overrun'; seconds: number }
  | { type: 'failed'; message: string };

export interface Loaded {
  type: 'loaded';
  device: DeviceInfo;
  rest: Motion;
}

export type FromWorker = FromEngine | Loaded | { type: 'progress'; progress: LoadProgress };
