import { threads } from '@dyad/core-tensor/kernels';
import * as shaders from '../generated/shaders.js';
import type { Memory, Queue } from './queue.js';

const SCAN_BLOCK = 1024;
const DIGIT_BITS = 8;
/** Keys are not cut into shorter stretches than this. */
const SHORTEST_STRETCH = 2048;
/** The threads in a workgroup of kernels/radix-serial.wgsl. */
const SERIAL_THREADS = 16;

/** Replaces each of the first `count` values by the sum of those before it. */
export function prefixSum(queue: Queue, name: string, values: Memory, count: number): void {
  const blocks = Math.ceil(count / SCAN_BLOCK);
  const totals = queue.scratch(`totals of ${name}`, blocks);
  queue.run(shaders.scanBlocks, { values, totals, count }, blocks);
  if (blocks === 1) return;
  prefixSum(queue, `totals of ${name}`, totals, blocks);
  queue.run(shaders.joinBlocks, { values, totals, count }, threads(count));
}

export interface Pairs {
  keys: Memory;
  values: Memory;
}

/** A GPU gives each stretch of keys a workgroup, and a software adapter a thread. */
function stretchesOf({ software }: Queue, capacity: number): number {
  // Lavapipe ends a thread's loops after 65,535 turns, so its stretches cannot grow without bound.
  const most = software ? Math.max(64, capacity / 16_384) : 1024;
  return Math.max(1, Math.ceil(Math.min(capacity / SHORTEST_STRETCH, most)));
}

/** A stable radix sort on the keys' low `bits`. The first word of `count` says how many there are. */
export function sortPairs(
  queue: Queue,
  name: string,
  pairs: Pairs,
  count: Memory,
  capacity: number,
  bits: number,
): Pairs {
  const stretches = stretchesOf(queue, capacity);
  const [countDigits, moveKeys, workgroups] = queue.software
    ? [shaders.radixSerial, shaders.radixSerial, Math.ceil(stretches / SERIAL_THREADS)]
    : [shaders.countDigits, shaders.moveKeys, stretches];
  const places = queue.scratch(`digits of ${name}`, stretches << DIGIT_BITS);
  let from = pairs;
  let to = {
    keys: queue.scratch(`spare keys of ${name}`, capacity),
    values: queue.scratch(`spare values of ${name}`, capacity),
  };
  for (let shift = 0; shift < bits; shift += DIGIT_BITS) {
    const sorted = { sortedKeys: to.keys, sortedValues: to.values };
    const pass = { ...from, ...sorted, count, places, shift, stretches };
    queue.run(countDigits, { ...pass, MOVES: 0 }, workgroups);
    prefixSum(queue, `digits of ${name}`, places, stretches << DIGIT_BITS);
    queue.run(moveKeys, { ...pass, MOVES: 1 }, workgroups);
    [from, to] = [to, from];
  }
  return from;
}
