import type { DeviceInfo } from '@dyad/core-tensor';
import type { SpeechAttention } from '@dyad/dyaplex';
import type { Motion } from '@dyad/smplx';
import type { Both } from './people.js';
import type { Recording } from './recording.js';
import type { Settings } from './settings.js';

export const STEP_SECONDS = 0.08;

/** Steps of attention on show: 3.2 s. */
export const ATTENTION_STEPS = 40;

/** The mean over heads, for the ages that can be shown. */
export type Attention = Omit<SpeechAttention, 'heads'>;

/** At the paper's size, every head's whole window would take 100 MB for each minute of a take. */
export function condense({ blocks, heads, window, weights }: SpeechAttention): Attention {
  const ages = Math.min(window, ATTENTION_STEPS);
  const means = new Float32Array(blocks * ages);
  for (let head = 0; head < blocks * heads; head++) {
    const first = Math.floor(head / heads) * ages;
    for (let age = 0; age < ages; age++) means[first + age] += weights[head * window + age] / heads;
  }
  return { blocks, window: ages, weights: means };
}

/** What the model did inside. */
export interface Trace {
  device: DeviceInfo;
  /** Its time for 80 ms of sound. */
  milliseconds: number;
  /** One for each step. A flow model has none. */
  attention: Attention[];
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
