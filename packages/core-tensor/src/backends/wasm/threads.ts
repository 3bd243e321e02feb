// Where workers come from, and how many.

/** A worker, as far as browsers and Node agree. */
export interface Thread {
  /** Sends the one message. It settles when the worker has answered, or cannot. */
  start(setup: unknown): Promise<unknown>;
  terminate(): void;
}

export interface ThreadSource {
  /** The threads of a device that names no number. */
  readonly usual: number;
  /** A worker that runs `script` with its end of the channel in `port`. */
  spawn(script: string): Thread;
}

/** Beyond this many, most kernels wait for memory, and the rest of the machine would miss the cores. */
export const MOST_USUAL_THREADS = 8;
export const MAX_THREADS = 64;

/** Only a cross-origin-isolated page may share memory with its workers. */
export function webThreads(): ThreadSource | undefined {
  if (!globalThis.crossOriginIsolated) return undefined;
  return {
    usual: Math.min(navigator.hardwareConcurrency, MOST_USUAL_THREADS),
    spawn(script) {
      const blob = new Blob(['const port = self;', script], { type: 'text/javascript' });
      const url = URL.createObjectURL(blob);
      const worker = new Worker(url);
      return {
        start: (setup) =>
          new Promise((resolve, reject) => {
            worker.onmessage = resolve;
            worker.onerror = worker.onmessageerror = reject;
            worker.postMessage(setup);
          }).finally(() => URL.revokeObjectURL(url)),
        terminate: () => worker.terminate(),
      };
    },
  };
}
