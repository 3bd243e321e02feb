import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { totalmem } from 'node:os';
import { pathToFileURL } from 'node:url';
import { createDeviceOn, NO_ADAPTER, type DeviceOptions, type Platform } from '../create-device.js';
import type { Device } from '../device.js';
import { napDuring } from './nap.js';
import { nodeThreads } from './threads.js';

const ADAPTER_ADVICE =
  "If this machine has a GPU, install its maker's current driver; on Linux, also the Vulkan loader (libvulkan1).";

const PROBE_TIMEOUT_MS = 20_000;

/**
 * With no Vulkan driver, Dawn writes warnings and a C++ trace straight to standard error, where
 * JavaScript cannot intercept them. A child process asks first, so that only it sees them.
 */
function hasNoAdapter(): Promise<boolean> {
  const dawn = pathToFileURL(createRequire(import.meta.url).resolve('webgpu')).href;
  const probe = `
    const gpu = (await import(${JSON.stringify(dawn)})).create([]);
    if (!(await gpu.requestAdapter())) console.log('none');`;
  const options = { timeout: PROBE_TIMEOUT_MS, env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' } };
  return new Promise((resolve) => {
    execFile(process.execPath, ['--input-type=module', '-e', probe], options, (_error, stdout) =>
      resolve(stdout.includes('none')),
    );
  });
}

/**
 * One instance serves the whole process and is never let go. Dawn crashes if the garbage collector
 * takes an instance while its destroyed device still has events to deliver.
 */
let dawnInstance: GPU | undefined;

const NODE: Platform = {
  async findGpu() {
    if (dawnInstance) return dawnInstance;
    try {
      if (process.platform === 'linux' && (await hasNoAdapter())) {
        return { reason: NO_ADAPTER, advice: ADAPTER_ADVICE };
      }
      const { create } = await import('webgpu');
      // Browsers blur timestamps against spying pages, which would hide most kernels from `profile`.
      return (dawnInstance ??= create(['disable-dawn-features=timestamp_quantization']));
    } catch (error) {
      return {
        reason: `The optional package "webgpu" did not load (${String(error).split('\n')[0]})`,
        advice: 'Install it with `npm install webgpu`.',
      };
    }
  },
  adapterAdvice: ADAPTER_ADVICE,
  hostBytes: () => Math.min(totalmem(), process.constrainedMemory() || Infinity),
  findThreads: nodeThreads,
  waitIdly: napDuring,
};

/** Opens a device, with WebGPU from Dawn. `device.info` says which, and why. */
export function createDevice(options: DeviceOptions = {}): Promise<Device> {
  return createDeviceOn(NODE, options);
}
