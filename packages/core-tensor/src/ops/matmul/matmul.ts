import * as routines from '../../generated/routines.js';
import { expectType, kernel, mismatch, operation } from '../../operation.js';
import { asRows, sameShape, sizeOf } from '../../shape.js';
import { Tensor } from '../../tensor.js';
import { concat, reshape } from '../layout/layout.js';
import type { PackedMatrix } from '../packed/packed.js';
import { floatRows, matvec, suitsMatvec } from '../project/matvec.js';
import { sum } from '../sum/sum.js';
import { dispatchTiles } from './tiles.js';

const CACHED_FLOATS = 2 ** 18;

const tiled = kernel(routines.matmul, dispatchTiles);

export interface MatmulOptions {
  /** `a` is stored as [..., k, m]. */
  transposeA?: boolean;
  /** `b` is stored as [..., n, k]. */
  transposeB?: boolean;
}

interface Product extends MatmulOptions {
  batch: number;
  m: number;
  n: number;
  k: number;
  /** The first row that is read of a `b` stored as [rows, k] or [rows, n], and of the bias. */
  firstRow?: number;
  bias?: Tensor;
}

function multiply(out: Tensor, a: Tensor, b: Tensor, product: Product): Tensor {
  const { batch, m, n, k, transposeA, transposeB, bias, firstRow = 0 } = product;
  const biasOffset = bias ? firstRow : -1;
  if (batch === 1 && transposeB && !transposeA && suitsMatvec(out.device, m, k))
    return matvec(floatRows(b, k, firstRow), {
      x: a,
      out,
      m,
      n,
      addend: bias ?? b,
      addendOffset: biasOffset,
    });
  const [aRow, aDepth] = transposeA ? [1, m] : [k, 1];
  const [bColumn, bDepth] = transposeB ? [k, 1] : [1, n];
  // Each WASM thread goes through all of the other side. Weights that fit in a cache cost it little,
  // and its rows then stay in its cache from one operation to the next.
  const byRows = Number(m >= n || (aDepth * bDepth === 1 && m >= 128 && n * k <= CACHED_FLOATS));
  return tiled({
    a,
    b,
    out,
    batch,
    m,
    n,
    k,
    aRow,
    aDepth,
    bColumn,
    bDepth,
    byRows,
    bias: bias ?? b,
    biasOffset,
    bOffset: firstRow * (transposeB ? k : n),
  });
}

/** [..., m, k] x [..., k, n] -> [..., m, n], with equal leading axes. See `linear` for a shared `b`. */
export function matmul(a: Tensor, b: Tensor, options: MatmulOptions = {}): Tensor {
  expectType('matmul', 'float32', { a, b });
  const { transposeA = false, transposeB = false } = options;
  const leading = a.shape.slice(0, -2);
  const [m, k] = transposeA ? a.shape.slice(-2).reverse() : a.shape.slice(-2);
  const [depth, n] = transposeB ? b.shape.slice(-2).reverse() : b.shape.slice(-2);
  if (
    k === undefined ||
    n === undefined ||
    k !== depth ||
    !sameShape(leading, b.shape.slice(0, -2))
  ) {
    throw mismatch('matmul', '[..., m, k] and [..., k, n] with equal leading axes', {
      a,
      b,
      ...options,
    });
  }
  return operation(
    'matmul',
    { a, b },
    {
      forward: () =>
        multiply(a.device.empty([...leading, m, n]), a, b, {
          batch: sizeOf(leading),
          m,
          n,
          k,
          transposeA,
          transposeB,
        }),
      gradient: (dy) => ({
        a: () =>
          transposeA
            ? matmul(b, dy, { transposeA: transposeB, transposeB: true })
            : matmul(dy, b, { transposeB: !transposeB }),
        b: () =>
          transposeB
            ? matmul(dy, a, { transposeA: true, transposeB: transposeA })
            : matmul(a, dy, { transposeA: !transposeA }),
      }),
    },
  );
}

/** A range [start, end) of a vocabulary. */
export type Band = readonly [start: number, end: number];

export function expectBand(operation: string, band: Band, length: number): void {
  const [start, end] = band;
  if (!(band.every(Number.isInteger) && start >= 0 && start < end && end <= length)) {
    throw mismatch(operation, `a band [start, end) within 0 to ${length}`, { band });
  }
}

/**
 * x [..., in] times the transpose of weight [out, in], plus bias [out]. With a `band`, only those
 * outputs are computed, and no weights are copied.
 */
export function linear(
  x: Tensor,
  weight: Tensor | PackedMatrix,
  bias?: Tensor,
  band?: Band,
): Tensor {
  expectType('linear', 'float32', { x, bias });
  const { rows, width } = asRows(x.shape);
  const [outputs] = weight.shape;
  if (!sameShape(weight.shape, [outputs, width]) || (bias && !sameShape(bias.shape, [outputs]))) {
    throw mismatch('linear', 'x [..., in], weight [out, in] and bias [out]', { x, weight, bias });
  }
  if (band) expectBand('linear', band, outputs);
  const [firstRow, end] = band ?? [0, outputs];
  if (!(weight instanceof Tensor)) return weight.multiply(x, bias, [firstRow, end]);
  expectType('linear', 'float32', { weight });
  const count = end - firstRow;
  const { device } = x;
  const padRows = (part: Tensor): Tensor => {
    const zeros = (length: number): Tensor => device.zeros(part.shape.with(0, length));
    return band ? concat([zeros(firstRow), part, zeros(outputs - end)], 0) : part;
  };
  return operation(
    'linear',
    { x, weight, bias },
    {
      forward: () =>
        multiply(device.empty([...x.shape.slice(0, -1), count]), x, weight, {
          batch: 1,
          m: rows,
          n: count,
          k: width,
          transposeB: true,
          firstRow,
          bias,
        }),
      gradient: (dy) => ({
        x: () =>
          multiply(device.empty(x.shape), dy, weight, {
            batch: 1,
            m: rows,
            n: width,
            k: count,
            firstRow,
          }),
        weight: () =>
          padRows(
            multiply(device.empty([count, width]), dy, x, {
              batch: 1,
              m: count,
              n: width,
              k: rows,
              transposeA: true,
            }),
          ),
        bias: () => padRows(sum(reshape(dy, [rows, count]), 0)),
      }),
    },
  );
}
