import type { NamedTensors } from '../gradients.js';
import type { Module } from '../nn/module.js';
import type { Random } from '../random.js';
import type { Tensor } from '../tensor.js';
import type { Schedule } from './schedule.js';
import type { LogEntry } from './state.js';

/** What a model gives the training loop. */
export interface TrainingTask<Piece = Random> {
  /** The checkpoint's kind and configuration. */
  kind: string;
  config: unknown;
  /** All of it is saved; only `parameters` are trained. */
  model: Module;
  parameters: NamedTensors;
  /** Of matrices. Biases and gains never decay. */
  weightDecay: number;
  /**
   * Draws a batch with `random`, and with nothing else, so that a resumed run repeats. Its pieces
   * pass through the model one at a time, and their losses must add up to the batch's. Without
   * `draw`, the one piece is `random` itself.
   */
  draw?(random: Random, side: 'training' | 'heldOut'): Piece[];
  loss(piece: Piece): Tensor;
  /** `loss` by default. */
  heldOutLoss?(piece: Piece): Tensor;
}

export interface TrainingOptions extends Schedule {
  steps: number;
  /** Crops in a step, and their length. */
  batch: number;
  frames: number;
  /** Crops that pass through the model at a time. It changes memory, and the result only by rounding. */
  microBatch?: number;
  /** Gradient checkpointing, which trades time for memory. */
  recompute?: boolean;
  learningRate: number;
  seed: number;
  /** Where the training data came from, for the checkpoint. */
  data: string;
  /** Steps between reports. The last step always reports. */
  reportEvery: number;
  /** Behind each held-out loss; 4 by default. */
  heldOutBatches?: number;
  /** Whose weights are the result: the last report's, by default, or those with the lowest held-out loss. */
  keep?: 'last' | 'best';
  /** The `state` of an earlier report, to go on from. */
  resume?: Uint8Array;
  /** Lets a resumed run take another `learningRate`, as after it has diverged. */
  changeRate?: boolean;
  /** A digest of each input, by name. A run is not resumed if one of them has changed. */
  inputs?: Record<string, string>;
  onStep?(step: number, loss: number): void;
  onReport?(report: TrainingReport): void | Promise<void>;
}

export interface TrainingReport extends LogEntry {
  /** Every report so far, those before a resume too. */
  log: readonly LogEntry[];
  /** The weights that `keep` chooses. */
  checkpoint: Uint8Array;
  /** All that is needed to go on, in one file. */
  state: Uint8Array;
}

/** The loop itself needs no crops, but holds a resumed run to any that it is told of. */
export type LoopOptions = Omit<TrainingOptions, 'batch' | 'frames'> & Partial<TrainingOptions>;
