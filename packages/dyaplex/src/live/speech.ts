// A tower cannot be sent to a worker, so a page describes one, and the worker loads it.
import type { Precision } from '@dyad/core-tensor';
import type { DownloadProgress, SpeakingOptions } from '@dyad/speech';

export interface WeightOptions {
  /** How the weights are held on the device. By default, as when the motion model was trained. */
  precision?: Precision;
  /** Skips the check that the files are those that the motion model was trained with. */
  otherWeights?: boolean;
  /** For a gated repository. It goes to the hub, and to no other host. */
  token?: string;
  /** The hub's address, or a mirror's. */
  endpoint?: string;
}

export interface VoiceOptions extends WeightOptions, Omit<SpeakingOptions, 'seed'> {
  /** For a motion model that reads `prosody`, such as the starter: it moves to the voice alone. */
  voiceOnly?: boolean;
}

export interface TowerRequest {
  name: 'mimi' | 'personaplex';
  /** A hub id, an absolute address, or picked files. */
  from: string | File[];
  options: VoiceOptions;
}

/** What `mimi` and `personaplex` of `@dyad/dyaplex/towers` give. */
export interface LiveSpeech {
  readonly request: TowerRequest;
  /** The text of a worker that has this tower. */
  readonly worker: string;
}

/** Bytes of one file that have been read, from the network, a cache or the disk. */
export interface LoadProgress extends DownloadProgress {
  /** The file is loaded, and is being read again to check its hash. */
  checking?: boolean;
}
