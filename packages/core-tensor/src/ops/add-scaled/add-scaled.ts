import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, emptyLike, expectType, kernel, mismatch } from '../../operation.js';
import { operation, threads } from '../../operation.js';
import { sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { mul } from '../arithmetic/arithmetic.js';
import { reshape } from '../layout/layout.js';
import { floatsFor } from '../shared/floats.js';
import { sum } from '../sum/sum.js';

const forward = kernel(routines.addScaled, (args) => {
  const floats = floatsFor(args.width);
  const width = args.width / floats.width;
  dispatch(shaders.addScaled, { ...args, ...floats, width }, threads(args.rows * width));
});

/** `x + y * scale` in one pass, for x and y [batch, length, width] and scale [batch or 1, 1, width]. */
export function addScaled(x: Tensor, y: Tensor, scale: Tensor): Tensor {
  expectType('addScaled', 'float32', { x, y, scale });
  const [batch, length, width] = x.shape;
  const fits = [1, batch].some((scales) => sameShape(scale.shape, [scales, 1, width]));
  if (x.shape.length !== 3 || !sameShape(x.shape, y.shape) || !fits) {
    throw mismatch(
      'addScaled',
      'x and y [batch, length, width], and scale [batch or 1, 1, width]',
      { x, y, scale },
    );
  }
  const [scales] = scale.shape;
  const rows = batch * length;
  const rowsPerScale = scales === 1 ? rows : length;
  return operation(
    'addScaled',
    { x, y, scale },
    {
      forward: () => forward({ x, y, scale, out: emptyLike(x), rows, rowsPerScale, width }),
      gradient: (dy) => ({
        x: () => dy,
        y: () => mul(dy, scale),
        scale: () =>
          reshape(sum(reshape(mul(dy, y), [scales, rowsPerScale, width]), 1), scale.shape),
      }),
    },
  );
}
