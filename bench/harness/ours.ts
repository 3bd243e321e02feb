import { createDevice, type Device } from '@dyad/core-tensor/node';
import { copyRateOnCpu, copyRateOnGpu } from './bandwidth.js';
import { openDawn } from './dawn.js';
import type { Settings, Survey } from './settings.js';

let opening: Promise<Device> | undefined;

/** Our device in this process. */
export function openOurs({ backend, threads }: Settings): Promise<Device> {
  const options = { kind: backend, threads };
  return (opening ??=
    backend === 'wasm'
      ? createDevice(options)
      : openDawn().then((gpu) => createDevice({ kind: backend, gpu })));
}

export async function survey(settings: Settings): Promise<Survey> {
  const { backend, threads } = settings;
  const { gpu, info } = await openOurs(settings);
  if (!gpu) {
    const adapter = `WebAssembly SIMD on ${threads} ${threads === 1 ? 'thread' : 'threads'}`;
    return { backend, adapter, hardware: false, copyRate: await copyRateOnCpu(threads) };
  }
  return {
    backend,
    adapter: info.software ? `${info.name} (software, which says nothing of a GPU)` : info.name,
    hardware: !info.software,
    copyRate: await copyRateOnGpu(gpu, info.software),
  };
}
