import {
  broadcastTo,
  clone,
  concat,
  copyInto,
  reshape,
  slice,
  transpose,
  upsample,
} from '@dyad/core-tensor';
import { flat, floats, ints, range, tabulate, type Case } from '@dyad/core-tensor/testing';

const SHAPE = [3, 4, 5];

/** A case whose output at each place is the input at `source(...place)`. */
function moves(
  name: string,
  shape: number[],
  run: Case['run'],
  source: (...at: number[]) => number[],
): Case {
  return {
    name,
    inputs: { x: floats(SHAPE) },
    shape,
    run,
    reference: ({ x }) => tabulate(shape, (...at) => x[flat(SHAPE, source(...at))]),
  };
}

export const cases: Case[] = [
  moves(
    'slice the first axis',
    [1, 4, 5],
    ({ x }) => slice(x, 0, 1, 2),
    (_, j, k) => [1, j, k],
  ),
  moves(
    'slice from the end',
    [3, 3, 5],
    ({ x }) => slice(x, 1, -3),
    (i, j, k) => [i, j + 1, k],
  ),
  moves(
    'slice the last axis',
    [3, 4, 1],
    ({ x }) => slice(x, -1, 3, -1),
    (i, j) => [i, j, 3],
  ),
  moves(
    'upsample',
    [3, 8, 5],
    ({ x }) => upsample(x),
    (i, j, k) => [i, j >> 1, k],
  ),
  moves(
    'transpose',
    [3, 5, 4],
    ({ x }) => transpose(x),
    (i, j, k) => [i, k, j],
  ),
  moves(
    'transpose leading axes',
    [4, 3, 5],
    ({ x }) => transpose(x, 0),
    (i, j, k) => [j, i, k],
  ),
  moves(
    'reshape a clone',
    [12, 5],
    ({ x }) => reshape(clone(x), [-1, 5]),
    (i, k) => [i >> 2, i % 4, k],
  ),
  moves(
    'broadcastTo',
    [2, 3, 4, 5],
    ({ x }) => broadcastTo(x, [2, ...SHAPE]),
    (_, ...at) => at,
  ),
  moves(
    'concat, with an empty part',
    [3, 6, 5],
    ({ x }) => concat([x, slice(x, 1, 0, 0), slice(x, 1, 0, 2)], 1),
    (i, j, k) => [i, j % 4, k],
  ),
  {
    name: 'concat more tensors than a shader can bind',
    inputs: Object.fromEntries(range(12).map((i) => [i, floats([1])])),
    shape: [12],
    run: (parts) => concat(Object.values(parts), 0),
    reference: (parts) => Object.values(parts).flat(),
  },
  {
    name: 'concat long rows of integers',
    inputs: { a: ints([2, 301], (i) => -i), b: ints([2, 1], [7, 8]) },
    shape: [2, 302],
    run: ({ a, b }) => concat([a, b], -1),
    reference: ({ a, b }) => tabulate([2, 302], (i, j) => (j < 301 ? a[301 * i + j] : b[i])),
  },
  {
    name: 'copyInto a slot',
    inputs: { frame: ints([5], [1, 2, 3, 4, 5]), token: ints([1], [-9]) },
    shape: [5],
    run: ({ frame, token }) => copyInto(frame, token, 3),
    reference: () => [1, 2, 3, -9, 5],
  },
];
