import type { Device } from '../../device.js';
import { floatsFor } from './floats.js';

/** The threads of a workgroup in `rows.wgsl` when each has a row to itself. */
const LONE_THREADS = 16;

interface Teams {
  team: number;
  groups: number;
}

/** How `rows.wgsl` shares out rows of `loads` loads each. A CPU does best without barriers. */
export function teamsFor(device: Device, rows: number, loads: number): Teams {
  if (device.traits.software) return { team: 1, groups: Math.ceil(rows / LONE_THREADS) };
  return { team: loads <= 128 ? 32 : loads <= 1024 ? 128 : 256, groups: rows };
}

/** The same for a shader that reads its rows as `Floats`, in which `width` then counts. */
export function floatRowsFor(
  device: Device,
  { rows, width }: { rows: number; width: number },
): Teams & { quads: number; width: number } {
  const floats = floatsFor(width);
  const loads = width / floats.width;
  return { quads: floats.quads, width: loads, ...teamsFor(device, rows, loads) };
}
