import type { Device } from './device.js';

/** In decimal units, as the sizes of downloads are given: "4.81 GB". */
export function formatBytes(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const power = [4, 3, 2, 1].find((power) => rounded >= 1000 ** power) ?? 0;
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${['bytes', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/**
 * Refuses, before anything is loaded, what the device has no room for. `parts` are bytes by what
 * they are for, such as `{ weights, 'attention cache': cache }`.
 */
export async function expectRoom(
  device: Device,
  what: string,
  parts: Readonly<Record<string, number>>,
  remedy = 'use a lower precision, or a GPU with more memory',
): Promise<void> {
  const needed = Object.values(parts).reduce((total, bytes) => total + bytes, 0);
  const { memoryBytes } = device.limits;
  const allowed = Math.max(0, memoryBytes - device.counters.liveBytes);
  const room = needed <= allowed ? await device.available(needed) : allowed;
  if (needed <= room) return;
  const holder =
    needed > allowed
      ? `this device, which is limited to ${formatBytes(memoryBytes)},`
      : device.kind === 'wasm'
        ? 'WASM, whose memory ends at 4 GiB,'
        : `the GPU (${device.info.name})`;
  const sizes = Object.entries(parts).map(([name, bytes]) => `${name} ${formatBytes(bytes)}`);
  throw new Error(
    `${what} needs ${formatBytes(needed)} (${sizes.join(', ')}), but ${holder} has room for ${formatBytes(room)}: ${remedy}.`,
  );
}
