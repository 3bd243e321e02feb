import type { DeviceInfo } from '@dyad/core-tensor';
import type { SpeechAttention } from '@dyad/dyaplex';
import type { Motion } from '@dyad/smplx';
import type { Both } from './people.js';
import type { Recording } from './recording.js';
import type { Settings } from './settings.js';

export const STEP_SECONDS = 0.08;

/** What the model did inside. */
export interface Trace {
  device: DeviceInfo;
  /** Its time for 80 ms of sound. */
  milliseconds: number;
  /** One for each step. A flow model has none. */
  attention: SpeechAttention[];
}

export interface Performance {
  motion: Both<Motion>;
  /** [frames, 4] */
  faces: Both<Float32Array>;
  trace: Trace;
}

/** A recording, animated once. */
export interface Take extends Performance {
  recording: Recording;
  settings: Settings;
  /** It cannot be made again, so a change of settings does not replace it unasked. */
  wasLive?: boolean;
}
