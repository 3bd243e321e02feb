import { decodeCheckpoint, encodeCheckpoint } from '../files/checkpoint.js';
import type { HostTensors } from '../files/host.js';
import { gradients, type NamedTensors } from '../gradients.js';
import type { Module } from '../nn/module.js';
import { AdamW } from '../ops/adamw/adamw.js';
import { Random } from '../random.js';
import { scope } from '../scope.js';
import type { Tensor } from '../tensor.js';

/** What a model gives the training loop. */
export interface TrainingTask {
  /** The checkpoint's kind and configuration. */
  kind: string;
  config: unknown;
  /** All of it is saved; only `parameters` are trained. */
  model: Module;
  parameters: NamedTensors;
  /** Of matrices. Biases and gains never decay. */
  weightDecay: number;
  /** Each draws a batch with `random`, and with nothing else, so that a resumed run repeats. */
  loss(random: Random): Tensor;
  heldOutLoss(random: Random): Tensor;
}

export interface TrainingOptions {
  steps: number;
  /** Crops in a batch, and their length. */
  batch: number;
  frames: number;
  learningRate: number;
  seed: number;
  /** Where the training data came from, for the checkpoint. */
  data: string;
  /** Steps between reports. The last step always reports. */
  reportEvery: number;
  /** The `state` of an earlier report, to go on from. */
  resume?: Uint8Array;
  onStep?(step: number, loss: number): void;
  onReport?(report: TrainingReport): void | Promise<void>;
}

export interface TrainingReport {
  step: number;
  /** The mean since the last report. */
  loss: number;
  /** Always on the same batches. */
  heldOutLoss: number;
  checkpoint: Uint8Array;
  /** The model, the optimiser and the step, in one file. */
  state: Uint8Array;
}

const HELD_OUT_BATCHES = 4;
const OPTIMISER = 'optimiser.';

/** Warms up over the first 2% of the steps, holds, and falls to zero over the last 40%. */
export function rateFactor(step: number, steps: number): number {
  return Math.min((step + 1) / Math.max(1, 0.02 * steps), 1, (steps - step) / (0.4 * steps));
}

/** AdamW with DyaPlex's betas and clipping. */
export function createOptimiser(parameters: NamedTensors, weightDecay: number): AdamW {
  const decays = (_name: string, { shape }: Tensor): boolean => shape.length > 1;
  return new AdamW(parameters, { betas: [0.9, 0.95], weightDecay, decays, maxGradientNorm: 1 });
}

export async function train(
  task: TrainingTask,
  options: Omit<TrainingOptions, 'batch' | 'frames'>,
): Promise<void> {
  const { steps, seed, learningRate, reportEvery } = options;
  const optimiser = createOptimiser(task.parameters, task.weightDecay);
  try {
    let losses: number[] = [];
    const first = options.resume ? restore(task, optimiser, options.resume) : 0;
    if (first >= steps) throw new Error(`Training has already run ${first} steps; ask for more.`);
    for (let step = first + 1; step <= steps; step++) {
      const loss = await scope(() => {
        const random = new Random(seed, step);
        const { value, grads } = gradients(task.parameters, () => task.loss(random));
        optimiser.step(grads, learningRate * rateFactor(step - 1, steps));
        return value.item();
      });
      losses.push(finite(loss, step));
      options.onStep?.(step, loss);
      if (step % reportEvery !== 0 && step < steps) continue;
      await options.onReport?.({
        step,
        loss: average(losses),
        heldOutLoss: finite(await heldOutLoss(task), step),
        ...(await snapshot(task, optimiser, step, options.data)),
      });
      losses = [];
    }
  } finally {
    optimiser.dispose();
  }
}

/** Stops a diverged run before it can replace a good checkpoint. */
function finite(loss: number, step: number): number {
  if (Number.isFinite(loss)) return loss;
  throw new Error(`The loss is ${loss} at step ${step}; lower the learning rate.`);
}

const average = (values: number[]): number => values.reduce((p, q) => p + q) / values.length;

async function heldOutLoss(task: TrainingTask): Promise<number> {
  const random = new Random(0);
  const losses = [];
  for (let batch = 0; batch < HELD_OUT_BATCHES; batch++) {
    losses.push(await scope(() => task.heldOutLoss(random).item()));
  }
  return average(losses);
}

async function snapshot(
  { kind, config, model }: TrainingTask,
  optimiser: AdamW,
  step: number,
  data: string,
): Promise<Pick<TrainingReport, 'checkpoint' | 'state'>> {
  const tensors = await model.saveState();
  const all = { ...tensors };
  for (const [name, moment] of Object.entries(await optimiser.saveState())) {
    all[OPTIMISER + name] = moment;
  }
  const extra = { step: String(step) };
  return {
    checkpoint: encodeCheckpoint({ kind, config, data, tensors }),
    state: encodeCheckpoint({ kind: `${kind} training`, config, data, tensors: all, extra }),
  };
}

/** Returns the number of steps already taken. */
function restore(task: TrainingTask, optimiser: AdamW, state: Uint8Array): number {
  const { config, tensors, extra } = decodeCheckpoint(state, `${task.kind} training`);
  if (JSON.stringify(config) !== JSON.stringify(task.config)) {
    throw new Error(
      'The saved run has another configuration; resume it with the one it began with.',
    );
  }
  const weights: HostTensors = {};
  const moments: HostTensors = {};
  for (const [name, tensor] of Object.entries(tensors)) {
    if (name.startsWith(OPTIMISER)) moments[name.slice(OPTIMISER.length)] = tensor;
    else weights[name] = tensor;
  }
  task.model.loadState(weights);
  optimiser.loadState(moments);
  return Number(extra?.step);
}
