import { spawnSync } from 'node:child_process';
import { findSoftwareDriver } from '../../packages/core-tensor/tools/software-adapter.js';

const TOGGLES = [
  // Peers need `shader-f16` for 16-bit weights, and Dawn hides it on NVIDIA.
  'enable-dawn-features=vulkan_enable_f16_on_nvidia',
  'disable-dawn-features=timestamp_quantization',
];

/** Dawn crashes if an instance is collected while it has events to deliver. */
let instance: GPU | undefined;

/** Asks in another process, because with no driver Dawn writes a C++ trace to standard error. */
function hasAdapter(): boolean {
  const probe = `
    const gpu = (await import(${JSON.stringify(import.meta.resolve('webgpu'))})).create([]);
    process.exit((await gpu.requestAdapter()) ? 0 : 1);`;
  const args = ['--input-type=module', '-e', probe];
  return spawnSync(process.execPath, args, { stdio: 'ignore', timeout: 60_000 }).status === 0;
}

/** WebGPU as every library gets it: on the best adapter, or else on Chromium's software one. */
export async function openDawn(): Promise<GPU> {
  if (instance) return instance;
  const driver = findSoftwareDriver();
  if (driver && !hasAdapter()) process.env.VK_ICD_FILENAMES = driver;
  const { create, globals } = await import('webgpu');
  Object.assign(globalThis, globals);
  const gpu = (instance = create(TOGGLES));
  const requestAdapter = gpu.requestAdapter.bind(gpu);
  // Whatever a library asks for, all get the same adapter.
  gpu.requestAdapter = () => requestAdapter({ powerPreference: 'high-performance' });
  if (await gpu.requestAdapter()) return gpu;
  throw new Error(
    'WebGPU found no adapter: install a GPU driver, or a software one by scripts/install-system-packages.sh.',
  );
}
