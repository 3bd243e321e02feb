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

const rotate = kernel(routines.rope, (args) =>
  dispatch(shaders.rope, args, threads(args.rows * args.pairs)),
);

export interface RopeOptions {
  heads: number;
  /** 10,000 by default. */
  base?: number;
}

/**
 * Each pair's turns per position, as the high and low words of a 64-bit fraction. An integer
 * product with the position then drops the whole turns exactly, where a float32 angle would be
 * off by 0.03 rad at position 1,000,000.
 */
function turnsPerPosition(pairs: number, base: number): Int32Array {
  const words = new Int32Array(2 * pairs);
  for (let pair = 0; pair < pairs; pair++) {
    const scaled = (base ** (-pair / pairs) / (2 * Math.PI)) * 2 ** 32;
    words[2 * pair] = Math.floor(scaled);
    words[2 * pair + 1] = (scaled % 1) * 2 ** 32;
  }
  return words;
}

/** Whether `positions` is [length] or [batch, length] for `x` [batch, length, width]. */
export function positionsFit(positions: Tensor, x: Tensor): boolean {
  const [batch, length] = x.shape;
  return [[length], [1, length], [batch, length]].some((shape) =>
    sameShape(positions.shape, shape),
  );
}

/** Checks the arguments of `rope`, and gives them as the kernels take them. */
export function rotationOf(
  x: Tensor,
  positions: Tensor,
  { heads, base = 10_000 }: RopeOptions,
): { positions: Tensor; turns: Tensor; pairs: number; period: number } {
  expectType('rope', 'float32', { x });
  expectType('rope', 'int32', { positions });
  const pairs = x.shape[2] / heads / 2;
  if (
    x.shape.length !== 3 ||
    !Number.isInteger(heads) ||
    !Number.isInteger(pairs) ||
    pairs < 1 ||
    !positionsFit(positions, x)
  ) {
    throw mismatch(
      'rope',
      'x [batch, length, heads * headDim] with an even headDim, and positions [length] or [batch, length]',
      { x, positions, heads },
    );
  }
  const turns = x.device.table(`rope ${pairs} ${base}`, () => turnsPerPosition(pairs, base));
  return { positions, turns, pairs, period: positions.size };
}

/**
 * Rotates adjacent pairs of x [batch, length, heads * headDim]: pair i of each head turns by
 * `position * base^(-2i / headDim)`. `positions` is int32, [length] or [batch, length].
 */
export function rope(x: Tensor, positions: Tensor, options: RopeOptions): Tensor {
  const [batch, length] = x.shape;
  const args = { ...rotationOf(x, positions, options), heads: options.heads, rows: batch * length };
  return operation(
    'rope',
    { x, positions },
    {
      forward: () => rotate({ ...args, x, out: emptyLike(x), direction: 1 }),
      gradient: (dy) => ({
        x: () => rotate({ ...args, x: dy, out: emptyLike(x), direction: -1 }),
        positions: null,
      }),
    },
  );
}
