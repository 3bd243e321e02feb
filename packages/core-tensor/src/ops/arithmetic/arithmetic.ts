import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, expectType, kernel, mismatch, operation, threads } from '../../operation.js';
import { sameShape, sizeOf, type Shape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { broadcastTo, reshape } from '../layout/layout.js';
import { floatsFor } from '../shared/floats.js';
import { sum } from '../sum/sum.js';

const KINDS = { add: 0, sub: 1, mul: 2, div: 3, floorDiv: 3, mod: 4 };
type Kind = keyof typeof KINDS;
type Operand = Tensor | number;

const KERNELS = {
  float32: kernel(routines.arithmetic, (args) => {
    const { quads, width } = floatsFor(args.size, args.period);
    const [size, period] = [args.size / width, args.period / width];
    dispatch(shaders.arithmetic, { ...args, quads, size, period }, threads(size));
  }),
  int32: kernel(routines.integerArithmetic, (args) =>
    dispatch(shaders.integerArithmetic, args, threads(args.size)),
  ),
};

/** NumPy's rule. */
function broadcastShape(kind: Kind, a: Tensor, b: Tensor): Shape {
  const rank = Math.max(a.shape.length, b.shape.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [left, right] = [a, b].map(({ shape }) => shape.at(axis - rank) ?? 1);
    if (a.dtype !== b.dtype || (left !== right && left !== 1 && right !== 1)) {
      throw mismatch(kind, 'one type, and shapes that broadcast', { a, b });
    }
    return left === 1 ? right : left;
  });
}

/** Whether `b` only repeats along leading axes of `shape`, which the kernels do without a copy. */
function tiles(b: Tensor, shape: Shape): boolean {
  const first = b.shape.findIndex((length) => length !== 1);
  return first < 0 || sizeOf(shape.slice(first - b.shape.length)) === b.size;
}

/** The gradient of a tensor that was tiled to the size of `dy`. */
function untile(dy: Tensor, b: Tensor): Tensor {
  return reshape(dy.size === b.size ? dy : sum(reshape(dy, [-1, b.size]), 0), b.shape);
}

function arithmetic(kind: Kind, a: Tensor, operand: Operand): Tensor {
  let b: Tensor | undefined;
  if (typeof operand !== 'number') {
    expectType(kind, a.dtype, { b: operand });
    const shape = broadcastShape(kind, a, operand);
    if (!sameShape(a.shape, shape)) a = broadcastTo(a, shape);
    b = tiles(operand, shape) ? operand : broadcastTo(operand, shape);
  } else if (a.dtype === 'int32' && (operand | 0) !== operand) {
    throw mismatch(kind, 'an int32 operand for an int32 tensor', { a, b: operand });
  }
  const right = b ?? (operand as number);
  const constant = b ? 0 : (operand as number);
  return operation(
    kind,
    { a, b },
    {
      forward() {
        const out = a.device.empty(a.shape, a.dtype);
        return KERNELS[a.dtype]({
          a,
          b: b ?? a,
          out,
          size: a.size,
          period: b?.size ?? 0,
          constant,
          kind: KINDS[kind],
        });
      },
      gradient: (dy, y) => ({
        a: () => (kind === 'add' || kind === 'sub' ? dy : arithmetic(kind, dy, right)),
        b() {
          const tensor = right as Tensor;
          if (kind === 'add') return untile(dy, tensor);
          if (kind === 'sub') return mul(untile(dy, tensor), -1);
          if (kind === 'mul') return untile(mul(dy, a), tensor);
          return mul(div(untile(mul(dy, y), tensor), tensor), -1);
        },
      }),
    },
  );
}

/** `a + b`, broadcast as in NumPy, for either type. */
export const add = (a: Tensor, b: Operand): Tensor => arithmetic('add', a, b);

/** `a - b`, broadcast as in NumPy, for either type. */
export const sub = (a: Tensor, b: Operand): Tensor => arithmetic('sub', a, b);

/** `a * b`, broadcast as in NumPy, for either type. */
export const mul = (a: Tensor, b: Operand): Tensor => arithmetic('mul', a, b);

/** `a / b` for float32. */
export function div(a: Tensor, b: Operand): Tensor {
  expectType('div', 'float32', { a });
  return arithmetic('div', a, b);
}

function divideIntegers(kind: 'floorDiv' | 'mod', a: Tensor, divisor: number): Tensor {
  expectType(kind, 'int32', { a });
  if (!(divisor > 0)) throw mismatch(kind, 'a positive divisor', { divisor });
  return arithmetic(kind, a, divisor);
}

/** `floor(a / divisor)` for int32. */
export const floorDiv = (a: Tensor, divisor: number): Tensor =>
  divideIntegers('floorDiv', a, divisor);

/** The remainder of `floorDiv`, which is never negative. */
export const mod = (a: Tensor, divisor: number): Tensor => divideIntegers('mod', a, divisor);
