// Attention for many queries on WebGPU, and its gradients; see `walk.wgsl`.
import type { Device } from '../../device.js';
import { floatsFor } from '../shared/floats.js';

/**
 * The more rows a thread holds, the fewer loads each takes. They must fit in its `registers`,
 * counted in `Floats`, and leave `busy` workgroups.
 */
const WALKS = {
  hardware: { group: 128, choices: [2], registers: 16, busy: 128 },
  software: { group: 8, choices: [8, 4], registers: 32, busy: 32 },
};

type Walk = Record<'quads' | 'lanes' | 'share' | 'group' | 'rows' | 'staged' | 'groups', number>;

/** The constants of `walk.wgsl`, and its workgroups, for `planes` heads of `count` rows to hold. */
export function walkFor(device: Device, planes: number, count: number, headDim: number): Walk {
  const { group, choices, registers, busy } =
    WALKS[device.traits.software ? 'software' : 'hardware'];
  const { quads, width } = floatsFor(headDim);
  const lanes = (headDim / width) % 4 === 0 ? 4 : 1;
  const share = headDim / width / lanes;
  const groupsWith = (rows: number): number => planes * Math.ceil(count / ((group / lanes) * rows));
  const rows = choices.find((rows) => rows * share <= registers && groupsWith(rows) >= busy) ?? 1;
  // Two sources of these many rows fit in workgroup memory, with room for `quartet.wgsl`.
  const staged = device.traits.software ? 0 : headDim <= 64 ? 16 : headDim <= 128 ? 8 : 4;
  return { quads, lanes, share, group, rows, staged, groups: groupsWith(rows) };
}
