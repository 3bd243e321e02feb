// Attention for many queries on WebGPU, and its gradients; see `walk.wgsl`.
import type { Device } from '../../device.js';
import { floatsFor } from '../shared/floats.js';

/** The constants of `walk.wgsl`, and its workgroups, for `planes` heads of `count` rows to hold. */
export function walkFor(device: Device, planes: number, count: number, headDim: number) {
  const { software } = device.traits;
  const { quads, width } = floatsFor(headDim);
  const lanes = (headDim / width) % 4 === 0 ? 4 : 1;
  const share = headDim / width / lanes;
  const group = software ? 8 : 64;
  const groupsWith = (rows: number): number => planes * Math.ceil(count / ((group / lanes) * rows));
  const rows =
    (software ? [8, 4] : [2]).find(
      (rows) => rows * share <= (software ? 32 : 8) && groupsWith(rows) >= 32,
    ) ?? 1;
  return { quads, lanes, share, group, rows, staged: 0, groups: groupsWith(rows) };
}
