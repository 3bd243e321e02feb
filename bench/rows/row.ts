import type { Device } from '@dyad/core-tensor';
import type { Job } from '../harness/job.js';
import type { Library } from '../harness/settings.js';
import type { Workload } from '../peers/workload.js';

export const ROW_KINDS = [
  'matmul',
  'matvec',
  'q4',
  'prefill',
  'decode',
  'rmsnorm',
  'swiglu',
  'conv1d',
  'frame',
  'dit',
  'training',
] as const;

/** One way to write a row for the peers. Each is timed in its fastest. */
export interface Form {
  name: string;
  only?: Library[];
  workload(): Workload;
}

export interface Row {
  kind: (typeof ROW_KINDS)[number];
  /** The work and its shape. */
  title: string;
  /** How many times a job's run does that work. */
  calls: number;
  /** The least that one call must read and write, and its arithmetic. */
  bytes?: number;
  flops?: number;
  /** Roughly what a library holds, if that is much. */
  memory?: number;
  /** Of a peer's results, as a share of their size. */
  tolerance: number;
  /** Where our work and the peers' differ. */
  note?: string;
  ours(device: Device): Promise<Job>;
  forms: Form[];
}
