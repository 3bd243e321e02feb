import { findSoftwareDriver } from '../../packages/core-tensor/tools/software-adapter.js';

const TOGGLES = [
  // Peers need `shader-f16` for 16-bit weights, and Dawn hides it on NVIDIA.
  'enable-dawn-features=vulkan_enable_f16_on_nvidia',
  'disable-dawn-features=timestamp_quantization',
];

/** Dawn crashes if an instance is collected while it has events to deliver. */
const instances: GPU[] = [];

async function startDawn(): Promise<GPU | undefined> {
  const { create, globals } = await import('webgpu');
  Object.assign(globalThis, globals);
  const gpu = create(TOGGLES);
  instances.push(gpu);
  const requestAdapter = gpu.requestAdapter.bind(gpu);
  // Whatever a library asks for, all get the same adapter.
  gpu.requestAdapter = () => requestAdapter({ powerPreference: 'high-performance' });
  return (await gpu.requestAdapter()) ? gpu : undefined;
}

/** WebGPU as every library gets it: on the best adapter, or else on Chromium's software one. */
export async function openDawn(): Promise<GPU> {
  let gpu = await startDawn();
  const driver = findSoftwareDriver();
  if (!gpu && driver) {
    process.env.VK_ICD_FILENAMES = driver;
    gpu = await startDawn();
  }
  if (gpu) return gpu;
  throw new Error(
    'WebGPU found no adapter: install a GPU driver, or a software one by scripts/install-system-packages.sh.',
  );
}
