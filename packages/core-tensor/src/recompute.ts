// Gradient checkpointing: a block's values are freed as soon as it ends, and made again when needed.
import { scope } from './scope.js';
import { activeTape, noGradient, versionOf, withTape } from './tape.js';
import type { Inputs, Stretch, Tape } from './tape.js';
import type { Tensor } from './tensor.js';

/**
 * Gives `block(x)`. Under `gradients(..., { recompute: true })` only the result is kept, and the
 * backward pass runs `block` again. It may use other tensors, but must change nothing.
 */
export function recomputable(x: Tensor, block: (x: Tensor) => Tensor): Tensor {
  const outer = activeTape();
  if (!outer?.recomputes) return block(x);
  const run = (): Tensor => block(x);
  const tape: Tape = { entries: [], tracked: outer.tracked };
  const output = noGradient(() => scope(() => withTape(tape, run)));
  if (tape.entries.some((entry) => entry.output === output)) {
    const outside = inputsOf(tape).filter((input) => !input.disposed && input !== output);
    const inputs: Inputs = Object.fromEntries(outside.entries());
    outer.entries.push({ inputs, output, version: versionOf(inputs), run });
  }
  return output;
}

/** Runs a stretch again, on a tape of its own. */
export function rerun(stretch: Stretch, { tracked }: Tape): { tape: Tape; output: Tensor } {
  const tape: Tape = { entries: [], tracked };
  const output = withTape(tape, stretch.run);
  const used = new Set<Tensor | undefined>(inputsOf(tape));
  if (Object.values(stretch.inputs).every((input) => used.has(input))) return { tape, output };
  throw new Error(
    'recomputable: the block used other tensors when it ran again; do not reassign what it reads.',
  );
}

/** Runs `body` with no gradient to come, so that each `recomputable` block frees its values. */
export function sparingly<Result>(body: () => Result): Result {
  return scope(() => withTape({ entries: [], tracked: new Set(), recomputes: true }, body));
}

function inputsOf({ entries }: Tape): Tensor[] {
  return entries.flatMap(({ inputs }) => Object.values(inputs)).filter((input) => !!input);
}
