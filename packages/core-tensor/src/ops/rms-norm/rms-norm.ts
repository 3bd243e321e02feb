import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, emptyLike, expectType, kernel, mismatch, operation } from '../../operation.js';
import { asRows, sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { reshape } from '../layout/layout.js';
import { floatRowsFor } from '../shared/rows.js';
import { sum } from '../sum/sum.js';

const forward = kernel(routines.rmsNorm, (args) => {
  const teams = floatRowsFor(args.x.device, args);
  dispatch(shaders.rmsNorm, { ...args, ...teams }, teams.groups);
});
const backward = kernel(routines.rmsNormGradient, (args) => {
  const teams = floatRowsFor(args.x.device, args);
  dispatch(shaders.normGradient, { ...args, ...teams, centred: 0 }, teams.groups);
});

/** `x / sqrt(mean(x²) + epsilon) * weight` along the last axis. */
export function rmsNorm(x: Tensor, weight: Tensor, epsilon = 1e-5): Tensor {
  expectType('rmsNorm', 'float32', { x, weight });
  const { rows, width } = asRows(x.shape);
  if (!sameShape(weight.shape, [width])) {
    throw mismatch('rmsNorm', 'x [..., width] and weight [width]', { x, weight });
  }
  const args = { x, weight, rows, width, epsilon };
  return operation(
    'rmsNorm',
    { x, weight },
    {
      forward: () => forward({ ...args, out: emptyLike(x) }),
      gradient(dy) {
        const weightTerms = emptyLike(x);
        const dx = backward({ ...args, dy, weightTerms, out: emptyLike(x) });
        return { x: () => dx, weight: () => sum(reshape(weightTerms, [rows, width]), 0) };
      },
    },
  );
}
