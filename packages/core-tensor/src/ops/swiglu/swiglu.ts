import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { emptyLike, expectType, kernel, mismatch, operation } from '../../operation.js';
import { sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { dispatchElements } from '../shared/floats.js';

const forward = kernel(routines.swiglu, (args) => dispatchElements(shaders.swiglu, args));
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
