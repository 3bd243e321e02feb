// A run goes on only with what it began with: anything else would give weights that no one run gives.
import { isObject, type RunState } from './state.js';
import type { LoopOptions } from './task.js';

export const HELD_OUT_BATCHES = 4;

/** All the options that decide the result. `microBatch`, `recompute`, `reportEvery` and the device change no step. */
export function settingsOf(options: LoopOptions): Record<string, unknown> {
  const { inputs, seed, batch, frames, learningRate, warmup, steps } = options;
  const { schedule = 'trapezoid', heldOutBatches = HELD_OUT_BATCHES, keep = 'last' } = options;
  return {
    inputs,
    seed,
    batch,
    frames,
    learningRate,
    schedule,
    warmup,
    heldOutBatches,
    keep,
    steps,
  };
}

/** Throws, naming the first thing that has changed. The run may be made longer or shorter. */
export function expectSameRun(saved: RunState, config: unknown, options: LoopOptions): void {
  const settings = settingsOf(options);
  const steps = saved.settings?.steps;
  const learningRate = options.changeRate ? saved.settings?.learningRate : options.learningRate;
  const change =
    saved.settings && firstDifference(saved.settings, { ...settings, steps, learningRate });
  if (change?.path[0] === 'inputs') {
    throw new Error(
      `The saved run began with another ${change.path.at(1) ?? 'input'}; resume it with the one it began with.`,
    );
  }
  const other = firstDifference(saved.config, config);
  if (other) {
    throw new Error(
      `The saved run has another configuration: ${other.path.join('.')} ${describe(other)}; resume it with the one it began with.`,
    );
  }
  if (change) {
    const name = change.path[0].replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    const remedy = name === 'learning-rate' ? ', or allow it with change-rate' : '';
    throw new Error(
      `The saved run has other options: ${name} ${describe(change)}; resume it with those it began with${remedy}.`,
    );
  }
  if (saved.step > options.steps)
    throw new Error(`Training has already run ${saved.step} steps; ask for more.`);
}

interface Difference {
  path: string[];
  saved: unknown;
  given: unknown;
}

function describe({ saved, given }: Difference): string {
  const show = (value: unknown): string =>
    value === undefined ? 'not given' : isObject(value) ? 'given' : JSON.stringify(value);
  return `was ${show(saved)} and is now ${show(given)}`;
}

/** The path to the first value in which two JSON values differ, and that value in each. */
function firstDifference(
  saved: unknown,
  given: unknown,
  path: string[] = [],
): Difference | undefined {
  if (!isObject(saved) || !isObject(given))
    return saved === given ? undefined : { path, saved, given };
  for (const key of new Set([...Object.keys(given), ...Object.keys(saved)])) {
    const difference = firstDifference(saved[key], given[key], [...path, key]);
    if (difference) return difference;
  }
  return undefined;
}
