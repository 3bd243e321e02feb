import type { Device, Traits } from '../../device.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch } from '../../operation.js';
import type { Tensor } from '../../tensor.js';
import { BLOCK_WORDS, PRECISIONS } from '../packed/precision.js';

/** Up to this many rows of x, a tile would be mostly empty, or its packing would not pay. */
export const matvecRows = ({ kind, traits }: Device): number =>
  kind === 'wasm' ? 3 : traits.software ? 12 : 32;
/** The teams of one thread in a workgroup of `matvec.wgsl`. */
const LONE_TEAMS = 16;

type Args = Parameters<NonNullable<typeof shaders.matvec.signature>>[0];

/** Rows of weights in one binding, from `firstRow`, each of `vectors` times 16 bytes. */
export type WeightRows = Pick<Args, 'words' | 'grids' | 'format' | 'vectors' | 'firstRow'>;

/** Float32 weights [rows, width], whose width is a multiple of 4. */
export const floatRows = (words: Tensor, width: number, firstRow: number): WeightRows => ({
  words,
  grids: words,
  format: 0,
  vectors: width / 4,
  firstRow,
});

function teamFor({ software, subgroupSize }: Traits, m: number, vectors: number): number {
  // A CPU wants no barrier. On long rows, wide lanes gain by reading neighbouring memory.
  if (software) return subgroupSize >= 8 && vectors >= 16 * subgroupSize ? subgroupSize : 1;
  // A GPU wants every load in flight at once, which many rows see to anyway.
  return Math.min(Math.max(32, 2 ** Math.floor(Math.log2(vectors))), m > 4 ? 32 : 128);
}

/** The plain product, unless `args` says more; `matvec.wgsl` tells what it may. */
export function dispatchMatvec(
  args: WeightRows & Pick<Args, 'x' | 'out' | 'm' | 'n'> & Partial<Args>,
): void {
  const { x, m, n, vectors, gated = 0 } = args;
  const { software } = x.device.traits;
  const rows = Math.min(m, 4);
  const quads = 32 / BLOCK_WORDS[PRECISIONS[args.format]].values;
  const team = teamFor(x.device.traits, m, vectors);
  const ahead = software || rows * quads > 4 ? 1 : Math.min(Math.ceil(vectors / team), 4);
  const outputs = (gated ? 2 : 4) * (team === 1 ? LONE_TEAMS : 1);
  dispatch(
    shaders.matvec,
    {
      ...{ normed: 0, gain: x, epsilon: 0, gated },
      ...{ addend: x, addendOffset: -1, addendPitch: 0 },
      ...{ rotated: 0, positions: x, turns: x, pairs: 1, period: 1 },
      ...{ partWidth: n, partStride: 0, pitch: n, firstOutput: 0 },
      ...{ team, rows, quads, ahead },
      ...args,
    },
    Math.ceil(m / rows) * Math.ceil(n / outputs),
  );
}
