import type { HostTensors } from '../files/host.js';
import type { NamedTensors } from '../gradients.js';
import { expectIntegers } from '../operation.js';
import { Random } from '../random.js';
import { expectSameRun, HELD_OUT_BATCHES, settingsOf } from './resume.js';
import { rateFactor, SCHEDULES } from './schedule.js';
import { checkpointOf, decodeState, encodeState, type LogEntry } from './state.js';
import { createOptimiser, heldOutLoss, takeStep } from './step.js';
import type { LoopOptions, TrainingTask } from './task.js';

/** Node reads no larger file in one piece. */
const MAX_STATE_BYTES = 2 ** 31;
/** A step's crops are all drawn before the first passes the model. The paper's batch is 512. */
const MAX_BATCH = 65_536;

/** Trains `task.model` in place, and leaves it with the weights that `keep` chooses. */
export async function train<Piece = Random>(
  task: TrainingTask<Piece>,
  options: LoopOptions,
): Promise<void> {
  const { kind, config, model } = task;
  const { steps, seed, reportEvery, recompute, data, heldOutBatches = HELD_OUT_BATCHES } = options;
  checkOptions(options);
  checkSize(task, options);
  const saved = options.resume && decodeState(options.resume, kind);
  if (saved) expectSameRun(saved, config, options);
  const settings = settingsOf(options);
  let { log = [], kept } = saved ?? {};

  const optimiser = createOptimiser(task.parameters, task.weightDecay);
  try {
    if (saved) {
      model.loadState(saved.weights);
      optimiser.loadState(saved.moments);
    }
    let recent = { steps: 0, loss: 0, gradientNorm: 0 };
    for (let step = (saved?.step ?? 0) + 1; step <= steps; step++) {
      const learningRate = options.learningRate * rateFactor(step - 1, steps, options);
      const random = new Random(seed, step);
      const taken = await takeStep(task, optimiser, random, { learningRate, recompute });
      expectFinite('loss', Number.isFinite(taken.loss), step);
      expectFinite('gradient', Number.isFinite(taken.gradientNorm), step);
      recent.steps++;
      recent.loss += taken.loss;
      recent.gradientNorm += taken.gradientNorm;
      options.onStep?.(step, taken.loss);
      if (step % reportEvery !== 0 && step < steps) continue;

      const heldOut = await heldOutLoss(task, heldOutBatches);
      const weights = await model.saveState();
      expectFinite('held-out loss', Number.isFinite(heldOut), step);
      expectFinite('model', areFinite(weights), step);
      const entry: LogEntry = {
        step,
        loss: recent.loss / recent.steps,
        heldOutLoss: heldOut,
        learningRate,
        gradientNorm: recent.gradientNorm / recent.steps,
        kept: options.keep !== 'best' || log.every((earlier) => heldOut < earlier.heldOutLoss),
      };
      log = [...log, entry];
      if (entry.kept || !kept) kept = weights;
      const moments = await optimiser.saveState();
      const state = { kind, config, data, step, settings, log, weights, moments, kept };
      await options.onReport?.({
        ...entry,
        log,
        checkpoint: checkpointOf(state),
        state: encodeState(state),
      });
      recent = { steps: 0, loss: 0, gradientNorm: 0 };
    }
    if (kept) model.loadState(kept);
  } finally {
    optimiser.dispose();
  }
}

function checkOptions(options: LoopOptions): void {
  const { steps, reportEvery, microBatch = 1, heldOutBatches = 1, warmup = 0, schedule } = options;
  expectIntegers('train', 1, { steps, reportEvery, microBatch, heldOutBatches });
  if ((options.batch ?? 0) > MAX_BATCH)
    throw new Error(
      `A batch of ${options.batch} crops is over the limit of ${MAX_BATCH}; lower it.`,
    );
  if (!(warmup >= 0 && warmup < steps))
    throw new Error(`A warm-up of ${warmup} steps does not fit in a run of ${steps}; shorten it.`);
  if (schedule && !SCHEDULES.includes(schedule))
    throw new Error(`There is no schedule "${schedule}"; choose from ${SCHEDULES.join(', ')}.`);
}

/** Before the first step, and not at the first report. */
function checkSize(
  { model, parameters }: Pick<TrainingTask, 'model' | 'parameters'>,
  { keep }: LoopOptions,
): void {
  const bytesOf = (tensors: NamedTensors): number =>
    Object.values(tensors).reduce((sum, { size }) => sum + 4 * size, 0);
  const least = bytesOf(model.state()) + 2 * bytesOf(parameters);
  const bytes = least + (keep === 'best' ? bytesOf(model.state()) : 0);
  if (bytes < MAX_STATE_BYTES) return;
  const remedy =
    least < MAX_STATE_BYTES ? 'keep the last weights and not the best' : 'train a smaller model';
  throw new Error(
    `This run's state would take ${(bytes / 2 ** 30).toFixed(1)} GiB, and must stay under 2; ${remedy}, or use the PyTorch trainer.`,
  );
}

/** Stops a diverged run before it can replace a good checkpoint. */
function expectFinite(what: string, isFinite: boolean, step: number): void {
  if (isFinite) return;
  throw new Error(
    `The ${what} is not finite at step ${step}; lower the learning rate, or check the data.`,
  );
}

const areFinite = (tensors: HostTensors): boolean =>
  Object.values(tensors).every(({ data }) => data.every(Number.isFinite));
