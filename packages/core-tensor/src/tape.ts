import type { Tensor } from './tensor.js';

/** For each input, how to compute its gradient, or `null` where it has none (indices, masks). */
export type GradientRules<Inputs> = { [Name in keyof Inputs]-?: (() => Tensor) | null };

export type Inputs = Readonly<Record<string, Tensor | undefined>>;

export interface TapeEntry {
  readonly name: string;
  readonly inputs: Inputs;
  /** The sum of the inputs' versions when the operation ran. */
  readonly version: number;
  readonly output: Tensor;
  gradient(dy: Tensor, y: Tensor): GradientRules<Inputs>;
}

/** A stretch of operations whose values were freed, and which the backward pass runs again. */
export interface Stretch {
  /** What it read from outside itself, in order. */
  readonly inputs: Inputs;
  readonly version: number;
  readonly output: Tensor;
  run(): Tensor;
}

export interface Tape {
  readonly entries: (TapeEntry | Stretch)[];
  /** Whether `recomputable` stretches are freed. */
  readonly recomputes?: boolean;
  /** The parameters and everything computed from them. */
  readonly tracked: Set<Tensor | undefined>;
}

let active: Tape | undefined;

export const activeTape = (): Tape | undefined => active;

export function withTape<Result>(tape: Tape | undefined, body: () => Result): Result {
  const outer = active;
  active = tape;
  try {
    return body();
  } finally {
    active = outer;
  }
}

/** Runs `body` off the tape: its results are constants to `gradients`. */
export function noGradient<Result>(body: () => Result): Result {
  return withTape(undefined, body);
}

export function versionOf(inputs: Inputs): number {
  return Object.values(inputs).reduce((total, input) => total + (input?.storage.version ?? 0), 0);
}
