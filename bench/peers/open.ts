import { openDawn } from '../harness/dawn.js';
import { PEERS, type Library, type Settings } from '../harness/settings.js';
import { WebWorker } from './web-worker.js';
import type { Peer } from './workload.js';

/** Gives a peer the globals that it expects of a page, and only then loads it. */
export async function openPeer(library: Library, settings: Settings): Promise<Peer> {
  const gpu = settings.backend === 'webgpu' ? await openDawn() : undefined;
  const navigator = { gpu, userAgent: 'Node.js', hardwareConcurrency: settings.threads };
  Object.defineProperty(globalThis, 'navigator', { value: navigator, configurable: true });
  if (library === PEERS.jax) {
    // On one thread it is faster with no worker at all.
    if (!gpu && settings.threads > 1) Object.assign(globalThis, { Worker: WebWorker });
    return (await import('./jax.js')).openJax(settings);
  }
  if (library === PEERS.tfjs) return (await import('./tfjs.js')).openTfjs(settings);
  return (await import('./ort.js')).openOrt(settings);
}
