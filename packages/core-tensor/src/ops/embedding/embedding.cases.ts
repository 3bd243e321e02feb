import { embedding, scatterAdd } from '@dyad/core-tensor';
import { constants, floats, ints, tabulate, total, type Case } from '@dyad/core-tensor/testing';

export const cases: Case[] = [
  ...[
    { ids: [2, 35], entries: 9, width: 33, input: floats },
    { ids: [1], entries: 3, width: 1, input: floats },
    { ids: [65_537], entries: 65_537, width: 4, input: constants },
  ].map(({ ids, entries, width, input }): Case => ({
    name: `[${ids}] rows of [${entries},${width}]`,
    inputs: { table: input([entries, width]), ids: ints(ids, (_, random) => entries * random) },
    shape: [...ids, width],
    run: ({ table, ids }) => embedding(table, ids),
    reference: ({ table, ids }) =>
      tabulate([ids.length, width], (i, j) => table[ids[i] * width + j]),
  })),
  {
    name: 'a table of integers',
    inputs: { table: ints([3], [-1, 2 ** 30 + 1, 7]), ids: ints([4], [2, 0, 1, 0]) },
    shape: [4],
    run: ({ table, ids }) => embedding(table, ids),
    reference: ({ table, ids }) => ids.map((id) => table[id]),
  },
  ...[[], [7]].map((row): Case => ({
    name: `scatterAdd rows of [${row}], leaving an entry empty`,
    inputs: { values: floats([131, ...row]), ids: ints([131], (_, random) => 1 + 4 * random) },
    shape: [5, ...row],
    run: ({ values, ids }) => scatterAdd(values, ids, 5),
    reference: ({ values, ids }) =>
      tabulate([5, row[0] ?? 1], (id, j) =>
        total(131, (i) => (ids[i] === id ? values[i * (row[0] ?? 1) + j] : 0)),
      ),
  })),
];
