import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, emptyLike, expectType, kernel, mismatch, operation } from '../../operation.js';
import { asRows, sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { reshape } from '../layout/layout.js';
import { floatRowsFor } from '../shared/rows.js';
import { sum } from '../sum/sum.js';

const forward = kernel(routines.layerNorm, (args) => {
  const teams = floatRowsFor(args.x.device, args);
  dispatch(shaders.layerNorm, { ...args, ...teams }, teams.groups);
});
const backward = kernel(routines.layerNormGradient, (args) => {
  const teams = floatRowsFor(args.x.device, args);
  dispatch(shaders.normGradient, { ...args, ...teams, centred: 1 }, teams.groups);
});

/** `(x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias` along the last axis. */
export function layerNorm(x: Tensor, weight: Tensor, bias: Tensor, epsilon = 1e-5): Tensor {
  expectType('layerNorm', 'float32', { x, weight, bias });
  const { rows, width } = asRows(x.shape);
  if (![weight, bias].every(({ shape }) => sameShape(shape, [width]))) {
    throw mismatch('layerNorm', 'x [..., width], and weight and bias [width]', { x, weight, bias });
  }
  const args = { x, weight, rows, width, epsilon };
  const columnSums = (values: Tensor): Tensor => sum(reshape(values, [rows, width]), 0);
  return operation(
    'layerNorm',
    { x, weight, bias },
    {
      forward: () => forward({ ...args, bias, out: emptyLike(x) }),
      gradient(dy) {
        const weightTerms = emptyLike(x);
        const dx = backward({ ...args, dy, weightTerms, out: emptyLike(x) });
        return { x: () => dx, weight: () => columnSums(weightTerms), bias: () => columnSums(dy) };
      },
    },
  );
}
