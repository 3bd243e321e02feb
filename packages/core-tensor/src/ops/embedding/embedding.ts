import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import {
  dispatch,
  expectIntegers,
  expectType,
  kernel,
  mismatch,
  operation,
  threads,
} from '../../operation.js';
import { sameShape, sizeOf } from '../../shape.js';
import { Tensor } from '../../tensor.js';
import type { PackedMatrix } from '../packed/packed.js';

const gather = kernel(routines.gather, (args) =>
  dispatch(shaders.gather, args, threads(args.out.size)),
);
const scatter = kernel(routines.scatterAdd, (args) =>
  dispatch(shaders.scatterAdd, args, args.entries),
);

/** The rows of table [entries, ...row], of either type, at int32 ids [...] -> [..., ...row]. */
export function embedding(table: Tensor | PackedMatrix, ids: Tensor): Tensor {
  expectType('embedding', 'int32', { ids });
  if (!(table instanceof Tensor)) return table.gather(ids);
  const [entries, ...row] = table.shape;
  if (!entries) throw mismatch('embedding', 'a table with at least one row', { table });
  const { device } = table;
  return operation(
    'embedding',
    { table, ids },
    {
      forward() {
        const out = device.empty([...ids.shape, ...row], table.dtype);
        return gather({
          table,
          ids,
          out,
          fault: device.fault,
          count: ids.size,
          entries,
          width: sizeOf(row),
        });
      },
      gradient: (dy) => ({ table: () => scatterAdd(dy, ids, entries), ids: null }),
    },
  );
}

/**
 * Adds the rows of values [..., ...row] that share an id [...] -> [entries, ...row], always in the
 * same order. With ones for `values`, it counts the ids.
 */
export function scatterAdd(values: Tensor, ids: Tensor, entries: number): Tensor {
  expectType('scatterAdd', 'float32', { values });
  expectType('scatterAdd', 'int32', { ids });
  expectIntegers('scatterAdd', 1, { entries });
  if (!sameShape(values.shape.slice(0, ids.shape.length), ids.shape)) {
    throw mismatch('scatterAdd', 'values whose shape starts with that of the ids', { values, ids });
  }
  const row = values.shape.slice(ids.shape.length);
  const { device } = values;
  return operation(
    'scatterAdd',
    { values, ids },
    {
      forward() {
        const out = device.empty([entries, ...row]);
        return scatter({
          values,
          ids,
          out,
          fault: device.fault,
          count: ids.size,
          entries,
          width: sizeOf(row),
        });
      },
      gradient: (dy) => ({ values: () => embedding(dy, ids), ids: null }),
    },
  );
}
