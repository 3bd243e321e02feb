import { dispatch, emptyLike, kernel, operation, threads } from '@dyad/core-tensor/kernels';
import { expectType, mismatch, type Tensor } from '@dyad/core-tensor/kernels';
import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';

const forward = kernel(routines.softcap, (args) =>
  dispatch(shaders.softcap, args, threads(args.size)),
);
const backward = kernel(routines.softcapGradient, (args) =>
  dispatch(shaders.softcapGradient, args, threads(args.size)),
);

/** `cap * tanh(x / cap)`: nearly `x` around 0, and never beyond ±`cap`. */
export function softcap(x: Tensor, cap: number): Tensor {
  expectType('softcap', 'float32', { x });
  if (!(cap > 0 && cap < Infinity)) throw mismatch('softcap', 'a finite cap above 0', { cap });
  const { size } = x;
  return operation(
    'softcap',
    { x },
    {
      forward: () => forward({ x, out: emptyLike(x), size, cap }),
      gradient: (dy, y) => ({ x: () => backward({ y, dy, out: emptyLike(x), size, cap }) }),
    },
  );
}
