import type { Device, Traits } from '../../device.js';
import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, kernel } from '../../operation.js';
import type { Tensor } from '../../tensor.js';
import { BLOCK, BLOCK_WORDS, PRECISIONS, quantisedOf } from '../packed/precision.js';

/** The teams of one thread in a workgroup of `team-product.wgsl`. */
const LONE_TEAMS = 16;
/** The room that the routine has for a normed x. */
const NORMED_FLOATS = 32_768;

export type MatvecArgs = Parameters<NonNullable<typeof routines.matvec.signature>>[0];

/** Rows of `width` weights in one binding, from `firstRow`. */
export type WeightRows = Pick<MatvecArgs, 'words' | 'grids' | 'format' | 'width' | 'firstRow'>;

/** Of float32 weights [rows, width]. */
export const floatRows = (words: Tensor, width: number, firstRow: number): WeightRows => ({
  words,
  grids: words,
  format: 0,
  width,
  firstRow,
});

/** Whether `matvec` takes x [m, width]. With more rows, tiles are full enough to be quicker. */
export function suitsMatvec(
  { kind, traits }: Device,
  m: number,
  width: number,
  normed = false,
): boolean {
  if (kind === 'wasm') return m <= 32 && (!normed || m * width <= NORMED_FLOATS);
  return m <= (traits.software ? 12 : 32) && width > 0 && width % 4 === 0;
}

function teamFor({ software, subgroupSize }: Traits, m: number, vectors: number): number {
  // A CPU wants no barrier. On long rows, wide lanes gain by reading neighbouring memory.
  if (software) return subgroupSize >= 8 && vectors >= 16 * subgroupSize ? subgroupSize : 1;
  // A GPU wants every load in flight at once, which many rows see to anyway.
  return Math.min(Math.max(32, 2 ** Math.floor(Math.log2(vectors))), m > 4 ? 32 : 128);
}

type Product = Pick<MatvecArgs, 'm' | 'n' | 'width' | 'format' | 'gated'>;
type Teams = Record<
  'team' | 'rows' | 'quads' | 'vectors' | 'ahead' | 'quantised' | 'groups',
  number
>;

/** The constants of `team-product.wgsl`, and its workgroups. */
export function teamsFor(traits: Traits, { m, n, width, format, gated }: Product): Teams {
  const rows = Math.min(m, 4);
  const quads = BLOCK / BLOCK_WORDS[PRECISIONS[format]].values;
  const vectors = width / (4 * quads);
  const team = teamFor(traits, m, vectors);
  const ahead = traits.software || rows * quads > 4 ? 1 : Math.min(Math.ceil(vectors / team), 4);
  const outputs = (gated ? 2 : 4) * (team === 1 ? LONE_TEAMS : 1);
  const groups = Math.ceil(m / rows) * Math.ceil(n / outputs);
  return { team, rows, quads, vectors, ahead, quantised: quantisedOf(format), groups };
}

const launch = kernel(routines.matvec, (args) => {
  const teams = teamsFor(args.x.device.traits, args);
  dispatch(shaders.matvec, { ...args, ...teams }, teams.groups);
});

/** The plain product, unless `args` says more; `matvec.wgsl` tells what it may. */
export function matvec(
  { words, grids, format, width, firstRow }: WeightRows,
  args: Pick<MatvecArgs, 'x' | 'out' | 'm' | 'n'> & Partial<MatvecArgs>,
): Tensor {
  const { x, n } = args;
  // Spreading this many fields would take V8 as long as a small product does.
  // prettier-ignore
  const plain = {
    words, grids, format, width, firstRow,
    normed: 0, gain: x, epsilon: 0, gated: 0,
    addend: x, addendOffset: -1, addendPitch: 0,
    rotated: 0, positions: x, turns: x, pairs: 1, period: 1,
    partWidth: n, partStride: 0, pitch: n, firstOutput: 0,
  };
  return launch(Object.assign(plain, args));
}
