import { resolveObjectURL } from 'node:buffer';
import { Worker } from 'node:worker_threads';

/** Waits for its script, and then runs it as a page's worker. */
const THREAD = `
  const { parentPort } = require('node:worker_threads');
  globalThis.self = globalThis;
  globalThis.postMessage = (message) => parentPort.postMessage(message);
  parentPort.once('message', (script) => {
    (0, eval)(script);
    parentPort.on('message', (data) => self.onmessage({ data }));
  });`;

/** As much of a page's `Worker` as jax-js needs for its threads. */
export class WebWorker {
  onmessage: ((event: { data: unknown }) => void) | undefined;
  private readonly thread = new Worker(THREAD, { eval: true, execArgv: [] });
  private starting: Promise<void> | undefined;

  constructor(blobUrl: string) {
    this.thread.on('message', (data) => this.onmessage?.({ data }));
    this.starting = resolveObjectURL(blobUrl)
      ?.text()
      .then((script) => {
        this.thread.postMessage(script);
        this.starting = undefined;
      });
  }

  postMessage(message: unknown): void {
    if (this.starting) void this.starting.then(() => this.thread.postMessage(message));
    else this.thread.postMessage(message);
  }
}
