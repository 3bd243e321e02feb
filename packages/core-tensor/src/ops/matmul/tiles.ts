// The matrix product for many rows on WebGPU.
import type * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch } from '../../operation.js';
import { floatsFor } from '../shared/floats.js';
import { tilingFor } from '../shared/tile.js';

type Args = Parameters<NonNullable<typeof routines.matmul.signature>>[0];

export function dispatchTiles(args: Args): void {
  const { out, batch, m, n, k } = args;
  // Where a side is 1, both ways of storing a matrix are the same.
  const [transposeA, transposeB] = [Number(args.aDepth !== 1), Number(args.bColumn !== 1)];
  const { quads } = floatsFor(
    transposeA ? m : k,
    transposeB ? k : n,
    n,
    args.bOffset,
    Math.max(0, args.biasOffset),
  );
  const tiling = tilingFor(out.device, batch, m, n);
  dispatch(
    shaders.matmul,
    { ...args, ...tiling, quads, transposeA, transposeB, splits: 1, stretch: k },
    tiling.groups,
  );
}
