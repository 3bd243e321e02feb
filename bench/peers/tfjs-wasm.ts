// TensorFlow.js's WASM back end on threads. It turns them off in Node only because it starts them
// from blobs, which Node's workers do not take, so they are started from text and a path here.
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { getThreadsCount, setThreadsCount, setWasmPaths } from '@tensorflow/tfjs-backend-wasm';
// @ts-expect-error It has no types.
import { wasmWorkerContents } from '@tensorflow/tfjs-backend-wasm/wasm-out/tfjs-backend-wasm-threaded-simd.worker.js';
import * as tf from '@tensorflow/tfjs-core';
import { ASSETS, assetPath } from './assets.js';

class TfjsWorker extends Worker {
  constructor() {
    super(wasmWorkerContents.replace(/\n/g, '\\n'), { eval: true, execArgv: [] });
  }

  override postMessage(message: { urlOrBlob?: unknown }): void {
    const script = message.urlOrBlob ? { urlOrBlob: assetPath(ASSETS.tfjsThreadsScript) } : {};
    super.postMessage({ ...message, ...script });
  }
}

/** Gives the number of threads that it runs on. */
export async function openTfjsWasm(threads: number): Promise<number> {
  const require = createRequire(import.meta.url);
  require('node:worker_threads').Worker = TfjsWorker;
  // It takes at most half of the cores that it counts.
  require('node:os').cpus = () => Array(2 * threads);
  tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', threads > 1);
  setThreadsCount(threads);
  setWasmPaths(assetPath(ASSETS.tfjs).replace(/[^\\/]+$/, ''));
  if (!(await tf.setBackend('wasm'))) throw new Error('it could not open wasm');
  return getThreadsCount();
}
