// A run's state is one file that holds everything, so that saving it is a single atomic act.
import { decodeCheckpoint, encodeCheckpoint } from '../files/checkpoint.js';
import { expectSameTensors, type HostTensors } from '../files/host.js';

/** One report. It has no clock time, so a resumed run's log is an unbroken run's. */
export interface LogEntry {
  step: number;
  /** The mean since the last report. */
  loss: number;
  heldOutLoss: number;
  /** At this step. */
  learningRate: number;
  /** The mean since the last report, before clipping. */
  gradientNorm: number;
  /** The checkpoint took this step's weights. */
  kept: boolean;
}

export interface RunState {
  kind: string;
  config: unknown;
  data: string;
  step: number;
  /** The options and inputs that decide the result. States from before these were saved lack them. */
  settings?: Record<string, unknown>;
  log: LogEntry[];
  weights: HostTensors;
  moments: HostTensors;
  /** The checkpoint's weights: `weights` itself, unless an earlier report's were better. */
  kept: HostTensors;
}

const OPTIMISER = 'optimiser.';
const KEPT = 'kept.';
const SUFFIX = ' training';

const prefixed = (prefix: string, tensors: HostTensors): HostTensors =>
  Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [prefix + name, tensor]));

export function encodeState(state: RunState): Uint8Array {
  const { kind, config, data, step, settings, log, weights, moments, kept } = state;
  return encodeCheckpoint({
    kind: kind + SUFFIX,
    config,
    data,
    tensors: {
      ...weights,
      ...prefixed(OPTIMISER, moments),
      ...(kept !== weights && prefixed(KEPT, kept)),
    },
    extra: { step: String(step), settings: JSON.stringify(settings), log: JSON.stringify(log) },
  });
}

export function decodeState(file: Uint8Array, kind: string): RunState {
  const { config, data, tensors, extra = {} } = decodeCheckpoint(file, kind + SUFFIX);
  const [weights, moments, earlier]: HostTensors[] = [{}, {}, {}];
  for (const [name, tensor] of Object.entries(tensors)) {
    if (name.startsWith(OPTIMISER)) moments[name.slice(OPTIMISER.length)] = tensor;
    else if (name.startsWith(KEPT)) earlier[name.slice(KEPT.length)] = tensor;
    else weights[name] = tensor;
  }
  const kept = Object.keys(earlier).length > 0 ? earlier : weights;
  expectSameTensors(weights, kept, 'kept checkpoint');
  return { kind, config, data, ...parseRecord(extra), weights, moments, kept };
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

const isEntry = (entry: unknown): entry is LogEntry =>
  isObject(entry) &&
  ['step', 'loss', 'heldOutLoss', 'learningRate', 'gradientNorm'].every((name) =>
    Number.isFinite(entry[name]),
  );

function parseRecord(
  extra: Partial<Record<string, string>>,
): Pick<RunState, 'step' | 'settings' | 'log'> {
  const damaged = "The saved run's record of its steps is damaged; start the run again.";
  let settings: unknown, log: unknown;
  try {
    settings = extra.settings === undefined ? undefined : JSON.parse(extra.settings);
    log = JSON.parse(extra.log ?? '[]');
  } catch (cause) {
    throw new Error(damaged, { cause });
  }
  const step = Number(extra.step);
  if (!Number.isSafeInteger(step) || step < 1) throw new Error(damaged);
  if (!Array.isArray(log) || !log.every(isEntry)) throw new Error(damaged);
  if (settings !== undefined && !isObject(settings)) throw new Error(damaged);
  return { step, settings, log };
}

export const checkpointOf = ({ kind, config, data, kept }: RunState): Uint8Array =>
  encodeCheckpoint({ kind, config, data, tensors: kept });

export interface Progress {
  step: number;
  /** How many steps the run was asked for, if the state says. */
  steps?: number;
  log: readonly LogEntry[];
  checkpoint: Uint8Array;
}

/** What the report that gave this `state` of a `kind` of model said, to write its files again. */
export function readProgress(file: Uint8Array, kind: string): Progress {
  const state = decodeState(file, kind);
  const { step, settings, log } = state;
  return { step, steps: settings && Number(settings.steps), log, checkpoint: checkpointOf(state) };
}
