import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { emptyLike, expectType, kernel, operation } from '../../operation.js';
import type { Tensor } from '../../tensor.js';
import { dispatchElements } from '../shared/floats.js';

const KINDS = { relu: 0, sigmoid: 1, silu: 2, tanh: 3, gelu: 4, elu: 5, sqrt: 6 };

const forward = kernel(routines.activation, (args) => dispatchElements(shaders.activation, args));
const backward = kernel(routines.activationGradient, (args) =>
  dispatchElements(shaders.activationGradient, args),
);

function activation(name: keyof typeof KINDS, x: Tensor): Tensor {
  expectType(name, 'float32', { x });
  const args = { x, size: x.size, kind: KINDS[name] };
  return operation(
    name,
    { x },
    {
      forward: () => forward({ ...args, out: emptyLike(x) }),
      gradient: (dy) => ({ x: () => backward({ ...args, dy, out: emptyLike(x) }) }),
    },
  );
}

export const relu = (x: Tensor): Tensor => activation('relu', x);
export const sigmoid = (x: Tensor): Tensor => activation('sigmoid', x);
export const silu = (x: Tensor): Tensor => activation('silu', x);
export const tanh = (x: Tensor): Tensor => activation('tanh', x);
/** The form with the error function, which is PyTorch's default. */
export const gelu = (x: Tensor): Tensor => activation('gelu', x);
/** `x` above 0, and `exp(x) - 1` below. */
export const elu = (x: Tensor): Tensor => activation('elu', x);
export const sqrt = (x: Tensor): Tensor => activation('sqrt', x);
