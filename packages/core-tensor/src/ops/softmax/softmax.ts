import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, emptyLike, expectType, kernel, operation } from '../../operation.js';
import { asRows } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { mul, sub } from '../arithmetic/arithmetic.js';
import { reshape } from '../layout/layout.js';
import { teamsFor } from '../shared/rows.js';
import { sum } from '../sum/sum.js';

const forward = kernel(routines.softmax, (args) => {
  const { team, groups } = teamsFor(args.x.device, args.rows, args.width);
  dispatch(shaders.softmax, { ...args, team }, groups);
});

/** Softmax along the last axis. */
export function softmax(x: Tensor): Tensor {
  expectType('softmax', 'float32', { x });
  return operation(
    'softmax',
    { x },
    {
      forward: () => forward({ x, out: emptyLike(x), ...asRows(x.shape) }),
      gradient: (dy, y) => ({
        x: () => mul(y, sub(dy, reshape(sum(mul(dy, y), -1), x.shape.with(-1, 1)))),
      }),
    },
  );
}
