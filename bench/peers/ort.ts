// ONNX Runtime Web, in the build that it recommends for each back end.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { Settings } from '../harness/settings.js';
import { ASSETS, assetPath } from './assets.js';
import type { Peer } from './workload.js';

export async function openOrt({ backend, threads }: Settings): Promise<Peer> {
  const onGpu = backend === 'webgpu';
  const { env } = await (onGpu ? import('onnxruntime-web/webgpu') : import('onnxruntime-web'));
  const [binary, script] = onGpu
    ? [ASSETS.ortWebGpu, ASSETS.ortWebGpuScript]
    : [ASSETS.ortWasm, ASSETS.ortWasmScript];
  env.logLevel = 'fatal';
  env.wasm.numThreads = onGpu ? 1 : threads;
  env.wasm.wasmBinary = readFileSync(assetPath(binary));
  env.wasm.wasmPaths = { mjs: pathToFileURL(assetPath(script)).href };
  return onGpu ? (await import('./ort-webgpu.js')).open() : import('./ort-wasm.js');
}
