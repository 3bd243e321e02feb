import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import {
  dispatch,
  emptyLike,
  expectIntegers,
  kernel,
  mismatch,
  operation,
  threads,
  willOverwrite,
} from '../../operation.js';
import { scope } from '../../scope.js';
import { resolveAxis, sameShape, sizeOf, splitAt, type Shape } from '../../shape.js';
import { Tensor } from '../../tensor.js';
import { floatsFor } from '../shared/floats.js';
import { sum } from '../sum/sum.js';

/** The arguments of `copy` that count elements. */
const SPANS = ['inner', 'xOffset', 'xOuter', 'xRow', 'xColumn', 'outOffset', 'outOuter'] as const;

const copyKernel = kernel(routines.copy, (args) => {
  const { quads, width } = floatsFor(...SPANS.map((name) => args[name]));
  const words = { ...args, quads };
  for (const name of SPANS) words[name] /= width;
  dispatch(shaders.copy, words, threads(words.outer * words.rows * words.columns * words.inner));
});

/** `outer` runs of `inner` elements, read and written from the start of each tensor. */
const RUNS = {
  outer: 1,
  rows: 1,
  columns: 1,
  xOffset: 0,
  xOuter: 0,
  xRow: 0,
  xColumn: 0,
  outOffset: 0,
  outOuter: 0,
};

/** The same memory under another shape; one length may be -1. Writes in place show in both. */
export function reshape(x: Tensor, shape: Shape): Tensor {
  const known = sizeOf(shape.filter((length) => length !== -1));
  const inferred = shape.indexOf(-1);
  const resolved = shape.map((length, axis) => (axis === inferred ? x.size / known : length));
  if (
    sizeOf(resolved) !== x.size ||
    !resolved.every((length) => Number.isInteger(length) && length >= 0)
  ) {
    throw mismatch('reshape', `a shape of ${x.size} elements`, { x, shape });
  }
  return operation(
    'reshape',
    { x },
    {
      forward: () => new Tensor(x.device, resolved, x.dtype, x.storage),
      gradient: (dy) => ({ x: () => reshape(dy, x.shape) }),
    },
  );
}

/** The same memory, as a constant to `gradients`. */
export function detach(x: Tensor): Tensor {
  return new Tensor(x.device, x.shape, x.dtype, x.storage);
}

/** A copy in memory of its own. */
export function clone(x: Tensor): Tensor {
  return operation(
    'clone',
    { x },
    {
      forward: () => copyInto(x.device.empty(x.shape, x.dtype), x),
      gradient: (dy) => ({ x: () => dy }),
    },
  );
}

/** Writes `source` into `target` in place, from the flat index `offset` on. It has no gradient. */
export function copyInto(target: Tensor, source: Tensor, offset = 0): Tensor {
  expectIntegers('copyInto', 0, { offset });
  if (source.dtype !== target.dtype || offset + source.size > target.size) {
    throw mismatch('copyInto', 'a source of the same type that fits in the target', {
      target,
      source,
      offset,
    });
  }
  if (source.storage === target.storage) return target;
  // The results of `projectParts` share a GPU buffer, which no dispatch may both read and write.
  const { buffer } = target.storage.region;
  if (buffer && buffer === source.storage.region.buffer)
    return scope(() => copyInto(target, copyInto(emptyLike(source), source), offset));
  willOverwrite('copyInto', target);
  return copyKernel({ ...RUNS, x: source, out: target, inner: source.size, outOffset: offset });
}

/** Writes `part` into `whole`, from index `start` of `axis` on. */
function place(whole: Tensor, part: Tensor, axis: number, start: number): Tensor {
  const { outer, length, inner } = splitAt(whole.shape, axis);
  const run = part.shape[axis] * inner;
  return copyKernel({
    ...RUNS,
    x: part,
    out: whole,
    outer,
    inner: run,
    xOuter: run,
    outOffset: start * inner,
    outOuter: length * inner,
  });
}

/** A copy of the indices [start, end) of one axis. Negative indices count from the end. */
export function slice(x: Tensor, axis: number, start: number, end?: number): Tensor {
  axis = resolveAxis('slice', x.shape, axis);
  const { outer, length, inner } = splitAt(x.shape, axis);
  const [first, last] = [start, end ?? length].map((index) => (index < 0 ? index + length : index));
  if (!(Number.isInteger(first) && first >= 0 && first <= last && last <= length)) {
    throw mismatch('slice', `a range within the ${length} indices of axis ${axis}`, {
      x,
      start,
      end,
    });
  }
  const run = (last - first) * inner;
  return operation(
    'slice',
    { x },
    {
      forward() {
        const out = x.device.empty(x.shape.with(axis, last - first), x.dtype);
        return copyKernel({
          ...RUNS,
          x,
          out,
          outer,
          inner: run,
          xOffset: first * inner,
          xOuter: length * inner,
          outOuter: run,
        });
      },
      gradient: (dy) => ({ x: () => place(x.device.zeros(x.shape), dy, axis, first) }),
    },
  );
}

/** Joins any number of tensors along one axis. */
export function concat(parts: readonly Tensor[], axis: number): Tensor {
  if (parts.length === 0) throw new Error('concat: expected at least one tensor, but got none.');
  const [{ device, shape, dtype }] = parts;
  axis = resolveAxis('concat', shape, axis);
  const starts = [0];
  for (const [i, part] of parts.entries()) {
    if (part.dtype !== dtype || !sameShape(part.shape, shape.with(axis, part.shape[axis]))) {
      throw mismatch('concat', `tensors that differ only along axis ${axis}`, { parts });
    }
    starts.push(starts[i] + part.shape[axis]);
  }
  return operation('concat', Object.fromEntries(parts.entries()), {
    forward() {
      const out = device.empty(shape.with(axis, starts[parts.length]), dtype);
      parts.forEach((part, i) => place(out, part, axis, starts[i]));
      return out;
    },
    gradient: (dy) =>
      Object.fromEntries(parts.map((_, i) => [i, () => slice(dy, axis, starts[i], starts[i + 1])])),
  });
}

/** Repeats each index of one axis in place: a, b becomes a, a, b, b. */
export function repeat(x: Tensor, axis: number, times: number): Tensor {
  expectIntegers('repeat', 0, { times });
  axis = resolveAxis('repeat', x.shape, axis);
  const { outer, length, inner } = splitAt(x.shape, axis);
  const rows = outer * length;
  return operation(
    'repeat',
    { x },
    {
      forward() {
        const out = x.device.empty(x.shape.with(axis, length * times), x.dtype);
        return copyKernel({ ...RUNS, x, out, rows, columns: times, inner, xRow: inner });
      },
      gradient: (dy) => ({ x: () => reshape(sum(reshape(dy, [rows, times, inner]), 1), x.shape) }),
    },
  );
}

/** Nearest-neighbour upsampling of [..., time, channels] along time. */
export function upsample(x: Tensor, factor = 2): Tensor {
  return repeat(x, -2, factor);
}

/** Repeats axes of length 1, and adds leading ones, to reach `shape`. */
export function broadcastTo(x: Tensor, shape: Shape): Tensor {
  const added = shape.length - x.shape.length;
  const padded = shape.map((_, axis) => x.shape[axis - added] ?? 1);
  if (added < 0 || padded.some((length, axis) => length !== 1 && length !== shape[axis])) {
    throw mismatch('broadcastTo', 'each length to be 1 or that of the shape', { x, shape });
  }
  return shape.reduceRight(
    (y, length, axis) => (padded[axis] === length ? y : repeat(y, axis, length)),
    reshape(x, padded),
  );
}

/** Swaps `axis` with the one after it; by default, the last two. */
export function transpose(x: Tensor, axis = -2): Tensor {
  axis = resolveAxis('transpose', x.shape, axis);
  const { length: rows, inner } = splitAt(x.shape, resolveAxis('transpose', x.shape, axis + 1));
  const { outer, length: columns } = splitAt(x.shape, axis);
  const plane = rows * columns * inner;
  return operation(
    'transpose',
    { x },
    {
      forward() {
        const out = x.device.empty(x.shape.toSpliced(axis, 2, rows, columns), x.dtype);
        return copyKernel({
          ...RUNS,
          x,
          out,
          outer,
          rows,
          columns,
          inner,
          xOuter: plane,
          xRow: inner,
          xColumn: rows * inner,
          outOuter: plane,
        });
      },
      gradient: (dy) => ({ x: () => transpose(dy, axis) }),
    },
  );
}
