import { setImmediate } from 'node:timers';

const NAP_MS = 0.1;

const cell = new Int32Array(new SharedArrayBuffer(4));
let unsettled = 0;
let isNapping = false;

function nap(): void {
  isNapping = unsettled > 0;
  if (!isNapping) return;
  Atomics.wait(cell, 0, 0, NAP_MS);
  setImmediate(nap);
}

/**
 * Dawn polls at every turn of the event loop while it waits, which takes a whole core from a software
 * adapter. This sleeps a little at each turn until `work` settles.
 */
export function napDuring<Result>(work: Promise<Result>): Promise<Result> {
  unsettled++;
  if (!isNapping) setImmediate(nap);
  isNapping = true;
  return work.finally(() => unsettled--);
}
