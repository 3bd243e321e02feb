// What kernels need to know of an adapter to choose their variants.

const SOFTWARE_NAMES = /swiftshader|llvmpipe|lavapipe|basic[- ]render|\bwarp\b/i;

/** Some browsers' devices have no `adapterInfo`, and count as hardware. */
export function isSoftware(info: Partial<GPUAdapterInfo> = {}): boolean {
  const names = [info.vendor, info.architecture, info.device, info.description].join(' ');
  return Boolean(info.isFallbackAdapter) || SOFTWARE_NAMES.test(names);
}

/** 0 without subgroups. WebGPU promises at least 4. */
export const subgroupSizeOf = (device: GPUDevice): number =>
  device.features.has('subgroups') ? (device.adapterInfo.subgroupMinSize ?? 4) : 0;
