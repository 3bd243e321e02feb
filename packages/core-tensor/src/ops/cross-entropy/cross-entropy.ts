import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import {
  dispatch,
  emptyLike,
  expectType,
  kernel,
  mismatch,
  operation,
  threads,
} from '../../operation.js';
import { scope } from '../../scope.js';
import { asRows, sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { broadcastTo } from '../layout/layout.js';
import { reduceLoss, type LossOptions } from '../shared/reduce-loss.js';
import { teamsFor } from '../shared/rows.js';

const forward = kernel(routines.crossEntropy, (args) => {
  const { team, groups } = teamsFor(args.out.device, args.rows, args.width);
  dispatch(shaders.crossEntropy, { ...args, team }, groups);
});
const backward = kernel(routines.crossEntropyGradient, (args) =>
  dispatch(shaders.crossEntropyGradient, args, threads(args.out.size)),
);

export interface CrossEntropyOptions extends LossOptions {
  /** int32 [..., 2], broadcast over the rows: the [start, end) outside which logits do not count. */
  bands?: Tensor;
}

/**
 * The mean of `-log softmax(logits)[target]` for logits [..., vocabulary] and int32 targets [...].
 * The target of a row of weight 0 is never read.
 */
export function crossEntropy(
  logits: Tensor,
  targets: Tensor,
  options: CrossEntropyOptions = {},
): Tensor {
  expectType('crossEntropy', 'float32', { logits, weights: options.weights });
  expectType('crossEntropy', 'int32', { targets, bands: options.bands });
  const { device } = logits;
  const { rows, width } = asRows(logits.shape);
  const shape = logits.shape.slice(0, -1);
  if (!sameShape(targets.shape, shape) || (options.bands && options.bands.shape.at(-1) !== 2)) {
    throw mismatch('crossEntropy', 'logits [..., vocabulary], targets [...] and bands [..., 2]', {
      logits,
      targets,
      bands: options.bands,
    });
  }
  return scope(() => {
    const bands = broadcastTo(options.bands ?? device.ints([0, width]), [...shape, 2]);
    const weights = options.weights ? broadcastTo(options.weights, shape) : device.full(shape, 1);
    const logSums = device.empty(shape);
    const args = { logits, targets, bands, weights, logSums, rows, width };
    // The weights only say here which rows to skip; `reduceLoss` applies them.
    const losses = operation(
      'crossEntropy',
      { logits, targets, bands, weights },
      {
        forward: () => forward({ ...args, fault: device.fault, out: device.empty(shape) }),
        gradient: (dy) => ({
          logits: () => backward({ ...args, dy, out: emptyLike(logits) }),
          targets: null,
          bands: null,
          weights: null,
        }),
      },
    );
    return reduceLoss('crossEntropy', losses, options);
  });
}
