import type { Share } from './board.js';

export type Export = (...args: number[]) => void;

/** Each thread has an instance of its own, which differs only in where its scratch lies. */
export const importsOf = (memory: WebAssembly.Memory, scratch: number): WebAssembly.Imports => ({
  env: { memory },
  'scratch.as': { base: scratch },
});

/** V8 passes a whole number quickly only if it is held as one, and not in an array of doubles. */
export function bindArguments(routine: Export, args: readonly number[]): Export {
  const bound: [undefined, ...number[]] = [undefined];
  for (const value of args) bound.push(Object.is(value | 0, value) ? value | 0 : value);
  return routine.bind(...bound);
}

/** Runs a parallel routine, whose other arguments are bound, on a share of its steps. */
export const bySteps =
  (routine: Export, items: number, step: number) =>
  (share: Share): void =>
    routine(share[0] * step, Math.min(share[1] * step, items));
