import * as routines from '../../generated/routines.js';
import { expectType, kernel, operation } from '../../operation.js';
import { resolveAxis, splitAt } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { mul } from '../arithmetic/arithmetic.js';
import { concat, repeat, reshape } from '../layout/layout.js';
import { passOver, sumInPasses, type Summand } from './passes.js';

const sumKernel = kernel(routines.sum, sumInPasses);

function reduce(name: 'sum' | 'mean', x: Tensor, axis: number | undefined): Tensor {
  expectType(name, 'float32', { x });
  const source = axis === undefined ? [x.size] : x.shape;
  const reduced = resolveAxis(name, source, axis ?? 0);
  const { outer, length, inner } = splitAt(source, reduced);
  const scale = name === 'mean' ? 1 / length : 1;
  return operation(
    name,
    { x },
    {
      forward() {
        const out = x.device.empty(source.toSpliced(reduced, 1));
        return sumKernel({ x, out, outer, length, inner, scale, square: 0 });
      },
      gradient: (dy) => ({
        x: () => reshape(repeat(reshape(mul(dy, scale), [outer, 1, inner]), 1, length), x.shape),
      }),
    },
  );
}

/** The sum over one axis, which is dropped, or over all elements. */
export function sum(x: Tensor, axis?: number): Tensor {
  return reduce('sum', x, axis);
}

/** The mean over one axis, which is dropped, or over all elements. */
export function mean(x: Tensor, axis?: number): Tensor {
  return reduce('mean', x, axis);
}

/** The sum of the squares of all the tensors' elements, off the tape. */
export function squaredNorm(tensors: readonly Tensor[]): Tensor {
  const [{ device }] = tensors;
  const squares = tensors.map((x): Summand => ({
    x,
    outer: 1,
    length: x.size,
    inner: 1,
    square: 1,
  }));
  if (device.kind === 'wasm')
    return sum(
      concat(
        squares.map((each) => sumKernel({ ...each, scale: 1, out: device.empty([1]) })),
        0,
      ),
    );
  // Each tensor takes one dispatch, since all leave their partial sums side by side.
  const passes = squares.map(passOver);
  const partial = device.empty([passes.reduce((total, { parts }) => total + parts, 0)]);
  let offset = 0;
  for (const { parts, run } of passes) {
    run(partial, 1, offset);
    offset += parts;
  }
  return sum(partial);
}
