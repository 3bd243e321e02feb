import type { Backend } from './backends/backend.js';
import { GuardedBackend } from './backends/guarded.js';
import { WasmBackend } from './backends/wasm/backend.js';
import { MAX_THREADS, webThreads, type ThreadSource } from './backends/wasm/threads.js';
import { isSoftware, subgroupSizeOf } from './backends/webgpu/adapter.js';
import { WebGpuBackend, type Wait } from './backends/webgpu/backend.js';
import { Device, type DeviceInfo, type Limits } from './device.js';

const KINDS = ['auto', 'webgpu', 'wasm'] as const;
export type DeviceKind = (typeof KINDS)[number];

export interface DeviceOptions {
  /** `auto`, the default, takes WebGPU on a hardware adapter and WASM otherwise. */
  kind?: DeviceKind;
  /**
   * `adapter`, the default, asks WebGPU for as large and as many buffers as the adapter allows, and
   * `default` for WebGPU's default ones. An object lowers `device.limits`.
   */
  limits?: 'adapter' | 'default' | Partial<Limits>;
  /**
   * For `wasm`, the calling thread included: by default one for each core, up to 8. A page has only
   * one unless it is cross-origin isolated. Results are the same for any number.
   */
  threads?: number;
  /** A WebGPU implementation to use in place of the platform's. */
  gpu?: GPU;
  /** For testing kernels: poisons new memory, and checks guard words around it at every read. */
  guards?: boolean;
  /** For testing kernels: the variants for this kind of adapter, whichever kind it is. */
  tuning?: 'hardware' | 'software';
  /** For testing kernels: `false` leaves subgroups unused where the adapter has them. */
  subgroups?: boolean;
}

/** Why there is no WebGPU device, as the start of a sentence, and the remedy, as a whole one. */
export interface Obstacle {
  reason: string;
  advice: string;
}

/** What differs between browsers and Node. */
export interface Platform {
  findGpu(): Promise<GPU | Obstacle>;
  /** How to get a hardware adapter. */
  adapterAdvice: string;
  /** The machine's memory, where that can be known. */
  hostBytes?(): number;
  findThreads(): ThreadSource | undefined;
  /** How to wait for a software adapter, which needs the cores. */
  waitIdly?: Wait;
}

type Opened = { backend: Backend; info: DeviceInfo };

export const NO_ADAPTER = 'WebGPU found no adapter';

const RAISED_LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxStorageBuffersPerShaderStage',
] as const;

async function openWebGpu(platform: Platform, options: DeviceOptions): Promise<Opened | Obstacle> {
  const gpu = options.gpu ?? (await platform.findGpu());
  if ('reason' in gpu) return gpu;
  const advice = platform.adapterAdvice;
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) return { reason: NO_ADAPTER, advice };

  const { vendor, architecture, device: model } = adapter.info;
  // Dawn spells names with dashes for spaces and punctuation, and browsers may give none.
  const name =
    `${vendor} ${model || architecture}`.replace(/[- ]+/g, ' ').trim() || 'unnamed adapter';
  const software = isSoftware(adapter.info);
  const asked = options.kind === 'webgpu';
  if (software && !asked) {
    return {
      reason: `The only WebGPU adapter (${name}) is software, which is slower than WASM`,
      advice,
    };
  }

  const raised = options.limits === 'default' ? [] : RAISED_LIMITS;
  const requiredLimits = Object.fromEntries(raised.map((name) => [name, adapter.limits[name]]));
  const wanted: GPUFeatureName[] = ['timestamp-query'];
  if (options.subgroups ?? true) wanted.push('subgroups');
  const requiredFeatures = wanted.filter((feature) => adapter.features.has(feature));
  try {
    const device = await adapter.requestDevice({ requiredLimits, requiredFeatures });
    const backend = new WebGpuBackend(device, gpu, software ? platform.waitIdly : undefined);
    const reason = asked ? 'WebGPU was asked for.' : 'WebGPU found a hardware adapter.';
    return {
      backend,
      info: { kind: 'webgpu', name, software, reason, ...(software && { advice }) },
    };
  } catch (error) {
    return {
      reason: `The WebGPU adapter (${name}) gave no device (${String(error).split('\n')[0]})`,
      advice,
    };
  }
}

async function open(platform: Platform, options: DeviceOptions): Promise<Opened> {
  const { kind = 'auto' } = options;
  if (!KINDS.includes(kind))
    throw new Error(`There is no device "${kind}": choose one of ${KINDS.join(', ')}.`);
  let why: Pick<DeviceInfo, 'reason' | 'advice'> = { reason: 'WASM was asked for.' };
  if (kind !== 'wasm') {
    const outcome = await openWebGpu(platform, options);
    if ('backend' in outcome) return outcome;
    why = { reason: `${outcome.reason}.`, advice: outcome.advice };
    if (kind === 'webgpu') throw new Error(`${why.reason} ${why.advice} Or use the wasm device.`);
  }
  const backend = await WasmBackend.create({
    source: platform.findThreads(),
    threads: options.threads,
    alwaysSplit: options.guards,
  });
  const { threads } = backend;
  return {
    backend,
    info: { kind: 'wasm', name: 'WebAssembly SIMD', software: false, threads, ...why },
  };
}

export async function createDeviceOn(platform: Platform, options: DeviceOptions): Promise<Device> {
  const limits = typeof options.limits === 'object' ? options.limits : {};
  for (const [name, bytes] of Object.entries(limits)) {
    if (bytes !== undefined && !(bytes > 0))
      throw new Error(`limits.${name} is ${bytes}: give a number of bytes above 0.`);
  }
  const { threads = 1 } = options;
  if (!(Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS))
    throw new Error(`threads is ${threads}: give a whole number from 1 to ${MAX_THREADS}.`);
  const { backend, info } = await open(platform, options);
  // These GPUs draw on the machine's memory, and grant more than there is.
  const shared = info.software || /^apple/i.test(info.name);
  const memoryBytes = limits.memoryBytes ?? (shared ? platform.hostBytes?.() : undefined);
  const traits = {
    software: options.tuning ? options.tuning === 'software' : info.software,
    subgroupSize: backend.device ? subgroupSizeOf(backend.device) : 0,
    bindings: backend.device?.limits.maxStorageBuffersPerShaderStage ?? 0,
  };
  return new Device(options.guards ? new GuardedBackend(backend) : backend, info, traits, {
    ...limits,
    memoryBytes,
  });
}

const BROWSER: Platform = {
  findGpu: async () =>
    globalThis.navigator?.gpu ?? {
      reason: 'There is no WebGPU here',
      advice:
        'Use a browser with WebGPU, on HTTPS or localhost; in Node, import createDevice from @dyad/core-tensor/node.',
    },
  adapterAdvice: "Turn on the browser's graphics acceleration, and update the graphics driver.",
  findThreads: webThreads,
};

/** Opens a device. `device.info` says which, and why. */
export function createDevice(options: DeviceOptions = {}): Promise<Device> {
  return createDeviceOn(BROWSER, options);
}
