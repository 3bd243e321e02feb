import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, emptyLike, expectType, kernel, mismatch, operation } from '../../operation.js';
import { asRows, sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { sqrt } from '../activation/activation.js';
import { add, div, mul, sub } from '../arithmetic/arithmetic.js';
import { reshape } from '../layout/layout.js';
import { mean, sum } from '../sum/sum.js';

const forward = kernel(routines.layerNorm, (args) => dispatch(shaders.layerNorm, args, args.rows));

/** `(x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias` along the last axis. */
export function layerNorm(x: Tensor, weight: Tensor, bias: Tensor, epsilon = 1e-5): Tensor {
  expectType('layerNorm', 'float32', { x, weight, bias });
  const { rows, width } = asRows(x.shape);
  if (![weight, bias].every(({ shape }) => sameShape(shape, [width]))) {
    throw mismatch('layerNorm', 'x [..., width], and weight and bias [width]', { x, weight, bias });
  }
  const rowMeans = (values: Tensor): Tensor => reshape(mean(values, -1), x.shape.with(-1, 1));
  const columnSums = (values: Tensor): Tensor => sum(reshape(values, [rows, width]), 0);
  return operation(
    'layerNorm',
    { x, weight, bias },
    {
      forward: () => forward({ x, weight, bias, rows, width, epsilon, out: emptyLike(x) }),
      gradient(dy) {
        const centred = sub(x, rowMeans(x));
        const deviation = sqrt(add(rowMeans(mul(centred, centred)), epsilon));
        const normal = div(centred, deviation);
        return {
          x() {
            const dNormal = mul(dy, weight);
            const along = mul(normal, rowMeans(mul(dNormal, normal)));
            return div(sub(sub(dNormal, rowMeans(dNormal)), along), deviation);
          },
          weight: () => columnSums(mul(dy, normal)),
          bias: () => columnSums(dy),
        };
      },
    },
  );
}
