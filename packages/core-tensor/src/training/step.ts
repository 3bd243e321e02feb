// One optimiser step, and one held-out loss, each over a batch in pieces.
import { FAULT_MESSAGES } from '../faults.js';
import { gradients, type NamedTensors } from '../gradients.js';
import { AdamW } from '../ops/adamw/adamw.js';
import { add } from '../ops/arithmetic/arithmetic.js';
import { detach } from '../ops/layout/layout.js';
import { Random } from '../random.js';
import { sparingly } from '../recompute.js';
import { detachedScope, scope } from '../scope.js';
import type { Tensor } from '../tensor.js';
import type { TrainingTask } from './task.js';

const GRADIENT_FAULT = FAULT_MESSAGES[4];

/** AdamW with DyaPlex's betas and clipping. */
export function createOptimiser(parameters: NamedTensors, weightDecay: number): AdamW {
  const decays = (_name: string, { shape }: Tensor): boolean => shape.length > 1;
  return new AdamW(parameters, { betas: [0.9, 0.95], weightDecay, decays, maxGradientNorm: 1 });
}

/** The norm is from before clipping. If it or the loss is not finite, no parameter has changed. */
export async function takeStep<Piece>(
  task: TrainingTask<Piece>,
  optimiser: AdamW,
  random: Random,
  { learningRate, recompute }: { learningRate: number; recompute?: boolean },
): Promise<{ loss: number; gradientNorm: number }> {
  const totals: NamedTensors = {};
  const accumulate = (piece: Piece): Promise<number> =>
    scope(() => {
      const { value, grads } = gradients(task.parameters, () => task.loss(piece), { recompute });
      for (const [name, gradient] of Object.entries(grads)) {
        const earlier = totals[name] as Tensor | undefined;
        totals[name] = (earlier ? add(earlier, gradient) : detach(gradient)).keep();
        earlier?.dispose();
        gradient.dispose();
      }
      return value.item();
    });
  try {
    const loss = await sumOverPieces(task, random, 'training', accumulate);
    if (!Number.isFinite(loss)) return { loss, gradientNorm: NaN };
    const norm = scope(() => optimiser.step(totals, learningRate).item());
    return { loss, gradientNorm: await norm.catch(notFiniteAsNaN) };
  } finally {
    for (const total of Object.values(totals)) total.dispose();
  }
}

function notFiniteAsNaN(error: unknown): number {
  if (error instanceof Error && error.message === GRADIENT_FAULT) return NaN;
  throw error;
}

/** Always on the same batches, so that two reports differ only by their weights. */
export async function heldOutLoss<Piece>(
  task: TrainingTask<Piece>,
  batches: number,
): Promise<number> {
  const random = new Random(0);
  let total = 0;
  for (let batch = 0; batch < batches; batch++) {
    total += await sumOverPieces(task, random, 'heldOut', (piece) =>
      sparingly(() => (task.heldOutLoss?.(piece) ?? task.loss(piece)).item()),
    );
  }
  return total / batches;
}

/** Waits for each piece, so that a GPU never has more than one queued. */
async function sumOverPieces<Piece>(
  task: TrainingTask<Piece>,
  random: Random,
  side: 'training' | 'heldOut',
  lossOf: (piece: Piece) => Promise<number>,
): Promise<number> {
  const pieces = detachedScope(() => task.draw?.(random, side) ?? [random as Piece]);
  try {
    let total = 0;
    for (const piece of pieces.result) total += await lossOf(piece);
    return total;
  } finally {
    pieces.dispose();
  }
}
