import type { Job } from '../harness/job.js';
import type { Ops, Value } from './ops.js';

export interface Data<Values = Float32Array | Int32Array | Uint32Array> {
  shape: number[];
  values: Values;
  /** Is stored in 16 bits, by a peer that can. */
  half?: boolean;
}

export type State = Record<string, Value>;

/** Gives what it adds to the state or replaces there. A peer compiles each stage once. */
export type Stage = (ops: Ops, state: State) => State;

export interface Step {
  stage: Stage;
  /** Small inputs from the host, which differ between the steps of one stage. */
  given?: Record<string, Data>;
}

/** A row's work, written once for all peers. Every run starts from `data`, which is on the device. */
export interface Workload {
  data: Record<string, Data>;
  steps: Step[];
  /** The names in the final state that are compared with our results. */
  results: string[];
  /** Brings a result of floats to our order. */
  arrange?(values: Float32Array, name: string): Float32Array;
}

export interface Peer {
  load(workload: Workload): Promise<Job>;
}
