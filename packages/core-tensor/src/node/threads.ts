import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { isMainThread, Worker } from 'node:worker_threads';
import { MAX_THREADS, MOST_USUAL_THREADS, type ThreadSource } from '../backends/wasm/threads.js';

const PRELUDE = "const port = require('node:worker_threads').parentPort;";

function usualThreads(): number {
  const given = process.env.DYAD_THREADS?.trim();
  // A program that runs as workers, or as ranks, has already shared out the cores.
  const isOneOfMany = !isMainThread || Number(process.env.WORLD_SIZE) > 1;
  if (!given) return isOneOfMany ? 1 : Math.min(availableParallelism(), MOST_USUAL_THREADS);
  const threads = Number(given);
  if (Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS) return threads;
  throw new Error(`DYAD_THREADS is "${given}": give a whole number from 1 to ${MAX_THREADS}.`);
}

export const nodeThreads = (): ThreadSource => ({
  get usual() {
    return usualThreads();
  },
  spawn(script) {
    // The parent's flags and environment could make it load things that it has no use for.
    const worker = new Worker(PRELUDE + script, { eval: true, execArgv: [], env: {} });
    return {
      async start(setup) {
        worker.postMessage(setup);
        await once(worker, 'message');
        worker.unref();
      },
      terminate: () => void worker.terminate(),
    };
  },
});
