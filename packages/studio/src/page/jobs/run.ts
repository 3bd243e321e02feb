import type { Remote } from 'comlink';
import { Thread } from '../thread.js';
import type { Jobs } from './worker.js';

/** Gives `use` a worker of its own. Ending that is what cancels a job at once, and frees all it held. */
export async function withJobs<Result>(
  signal: AbortSignal,
  use: (jobs: Remote<Jobs>) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
  const thread = new Thread<Jobs>(worker);
  const close = (): void => thread.close();
  signal.addEventListener('abort', close);
  try {
    return await thread.call(use);
  } finally {
    signal.removeEventListener('abort', close);
    close();
  }
}
