// The matrix product for many rows on WebGPU.
import type * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch } from '../../operation.js';
import { floatsFor } from '../shared/floats.js';
import { tilingFor } from '../shared/tile.js';
import { sumInPasses } from '../sum/passes.js';

type Args = Parameters<NonNullable<typeof routines.matmul.signature>>[0];

export function dispatchTiles(args: Args): void {
  const { out, batch, m, n, k, bOffset, biasOffset } = args;
  // Where a side is 1, both ways of storing a matrix are the same.
  const [transposeA, transposeB] = [Number(args.aDepth !== 1), Number(args.bColumn !== 1)];
  const widths = [transposeA ? m : k, transposeB ? k : n, n];
  const { quads } = floatsFor(...widths, bOffset, Math.max(0, biasOffset));
  const tiling = tilingFor(out.device, { batch, m, n, k }, { canSplit: true });
  const { splits } = tiling;
  const partial = splits > 1 ? out.device.empty([splits, out.size]) : out;
  const layout = { quads, transposeA, transposeB };
  dispatch(shaders.matmul, { ...args, ...tiling, ...layout, out: partial }, tiling.groups);
  if (splits > 1)
    sumInPasses({
      x: partial,
      out,
      outer: 1,
      length: splits,
      inner: out.size,
      square: 0,
      scale: 1,
    });
}
