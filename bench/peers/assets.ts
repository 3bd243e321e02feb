import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';

const ORT = 'onnxruntime-web/dist/ort-wasm-simd-threaded';
const TFJS = '@tensorflow/tfjs-backend-wasm/wasm-out/tfjs-backend-wasm';

/** The files that the peers load as they run, under `node_modules`. */
export const ASSETS = {
  ortWasm: `${ORT}.wasm`,
  ortWasmScript: `${ORT}.mjs`,
  ortWebGpu: `${ORT}.asyncify.wasm`,
  ortWebGpuScript: `${ORT}.asyncify.mjs`,
  tfjs: `${TFJS}-simd.wasm`,
  tfjsThreads: `${TFJS}-threaded-simd.wasm`,
  tfjsThreadsScript: `${TFJS}-threaded-simd.js`,
};

/** In a bundle they lie beside the code. */
export function assetPath(asset: string): string {
  const bundled = new URL(basename(asset), import.meta.url);
  const installed = new URL(`../node_modules/${asset}`, import.meta.url);
  return fileURLToPath(existsSync(bundled) ? bundled : installed);
}
