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
import { sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { dispatchElements, floatsFor } from '../shared/floats.js';

const forward = kernel(routines.swiglu, (args) => {
  const { quads, width } = floatsFor(args.size);
  // Starting a thread costs a CPU as much as the thread's work.
  const run = args.out.device.traits.software ? 2 : 1;
  const size = args.size / width;
  dispatch(shaders.swiglu, { ...args, quads, run, size }, threads(size / run));
});
const gateGradient = kernel(routines.swigluGradient, (args) =>
  dispatchElements(shaders.swigluGradient, args),
);

/** `silu(gate) * up` in one pass. */
export function swiglu(gate: Tensor, up: Tensor): Tensor {
  expectType('swiglu', 'float32', { gate, up });
  if (!sameShape(gate.shape, up.shape)) throw mismatch('swiglu', 'equal shapes', { gate, up });
  const { size } = gate;
  return operation(
    'swiglu',
    { gate, up },
    {
      forward: () => forward({ gate, up, out: emptyLike(gate), size }),
      gradient: (dy) => ({
        gate: () => gateGradient({ gate, up, dy, out: emptyLike(gate), size }),
        up: () => forward({ gate, up: dy, out: emptyLike(up), size }),
      }),
    },
  );
}
