import { releaseProxy, wrap, type Remote } from 'comlink';

/** A worker whose calls all reject, where they would otherwise hang, once it fails or is closed. */
export class Thread<Api> {
  private readonly api: Remote<Api>;
  private readonly pending = new Set<(reason: unknown) => void>();
  private ending?: { reason: unknown };

  constructor(private readonly worker: Worker) {
    this.api = wrap<Api>(worker);
    worker.onerror = ({ message = 'its script did not load' }) =>
      this.close(new Error(`A part of the studio stopped (${message}); reload the page.`));
  }

  call<Result>(use: (api: Remote<Api>) => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.ending) return reject(this.ending.reason);
      this.pending.add(reject);
      void use(this.api)
        .then(resolve, reject)
        .finally(() => this.pending.delete(reject));
    });
  }

  close(reason: unknown = new DOMException('The worker was closed.', 'AbortError')): void {
    if (this.ending) return;
    this.ending = { reason };
    // Comlink holds a worker until its proxy is collected, and these two would keep that alive.
    this.api[releaseProxy]();
    this.worker.onerror = null;
    this.worker.terminate();
    for (const reject of this.pending) reject(reason);
    this.pending.clear();
  }
}
