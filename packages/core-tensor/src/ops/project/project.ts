// `linear` with its neighbours in a transformer block. Much of a decoding step's time goes on
// dispatching, so for a few rows each of these is one. Otherwise they are the operations that they name.
import { expectIntegers, expectType, mismatch } from '../../operation.js';
import { scope } from '../../scope.js';
import { asRows, sameShape } from '../../shape.js';
import { activeTape } from '../../tape.js';
import { Tensor } from '../../tensor.js';
import { add } from '../arithmetic/arithmetic.js';
import { expectBand, linear, type Band } from '../matmul/matmul.js';
import type { PackedMatrix } from '../packed/packed.js';
import { rmsNorm } from '../rms-norm/rms-norm.js';
import { rope, rotationOf, type RopeOptions } from '../rope/rope.js';
import { swiglu } from '../swiglu/swiglu.js';
import { floatRows, matvec, suitsMatvec, type MatvecArgs, type WeightRows } from './matvec.js';

export type Weight = Tensor | PackedMatrix;

/** An RMSNorm of the input, such as the layer of that name. */
export interface Norm {
  readonly weight: Tensor;
  readonly epsilon: number;
}

export interface ProjectOptions {
  norm?: Norm;
  bias?: Tensor;
  band?: Band;
  /** Of the result's shape, and added to it. */
  residual?: Tensor;
}

/** RoPE for the first `parts` results. */
export interface Rotation extends RopeOptions {
  positions: Tensor;
  parts: number;
}

export interface PartsOptions {
  norm?: Norm;
  bias?: Tensor;
  rotation?: Rotation;
}

const normalise = (x: Tensor, norm?: Norm): Tensor =>
  norm ? rmsNorm(x, norm.weight, norm.epsilon) : x;

/**
 * The weights of a product that can be one dispatch, or else nothing. Wrong shapes give nothing
 * too, which leaves the message to the operation that they concern.
 */
export function fusableRows(
  x: Tensor,
  weight: Weight,
  { norm, bias, band }: ProjectOptions,
): WeightRows | undefined {
  const { rows: m, width } = asRows(x.shape);
  const [outputs] = weight.shape;
  const isFloats = (tensor: Tensor | undefined, shape: readonly number[]): boolean =>
    !tensor || (tensor.dtype === 'float32' && sameShape(tensor.shape, shape));
  if (activeTape() || !x.size || !suitsMatvec(x.device, m, width, Boolean(norm))) return;
  if (!isFloats(x, x.shape) || !isFloats(norm?.weight, [width]) || !isFloats(bias, [outputs]))
    return;
  if (!sameShape(weight.shape, [outputs, width])) return;
  if (band) expectBand('project', band, outputs);
  const [start, end] = band ?? [0, outputs];
  if (!(weight instanceof Tensor)) return weight.rowsTogether([start, end]);
  return weight.dtype === 'float32' ? floatRows(weight, width, start) : undefined;
}

/** That one dispatch, which takes what else it should do. */
function fused(x: Tensor, weight: Weight, options: ProjectOptions) {
  const rows = fusableRows(x, weight, options);
  if (!rows) return;
  const { norm, bias, band: [start, end] = [0, weight.shape[0]] } = options;
  const args = {
    x,
    m: x.size / rows.width,
    n: end - start,
    ...(norm && { normed: 1, gain: norm.weight, epsilon: norm.epsilon }),
    ...(bias && { addend: bias, addendOffset: start }),
  };
  return {
    n: args.n,
    run: (rest: Pick<MatvecArgs, 'out'> & Partial<MatvecArgs>) =>
      matvec(rows, Object.assign(args, rest)),
  };
}

function widthOfParts(operation: string, weight: Weight, parts: number): number {
  expectIntegers(operation, 1, { parts });
  if (weight.shape[0] % parts === 0) return weight.shape[0] / parts;
  throw mismatch(operation, `a weight of ${parts} equal bands of rows`, { weight });
}

/** `add(residual, linear(rmsNorm(x), weight, bias, band))` */
export function project(x: Tensor, weight: Weight, options: ProjectOptions = {}): Tensor {
  const { norm, bias, band, residual } = options;
  const shape = [...x.shape.slice(0, -1), band ? band[1] - band[0] : weight.shape[0]];
  expectType('project', 'float32', { residual });
  if (residual && !sameShape(residual.shape, shape))
    throw mismatch('project', `a residual [${shape.join(', ')}]`, { residual });
  const product = bias && residual ? undefined : fused(x, weight, options);
  if (!product) {
    return scope(() => {
      const y = linear(normalise(x, norm), weight, bias, band);
      return residual ? add(residual, y) : y;
    });
  }
  const sum = residual && { addend: residual, addendOffset: 0, addendPitch: product.n };
  return product.run({ ...sum, out: x.device.empty(shape) });
}

/** `swiglu(gate, up)` of the normed `x`. The weight's rows are those of the gate, then those of `up`. */
export function projectGated(x: Tensor, weight: Weight, { norm }: { norm?: Norm } = {}): Tensor {
  const n = widthOfParts('projectGated', weight, 2);
  const product = fused(x, weight, { norm });
  if (!product) {
    return scope(() => {
      const [gate, up] = projectParts(x, weight, 2, { norm });
      return swiglu(gate, up);
    });
  }
  return product.run({ n, gated: 1, out: x.device.empty([...x.shape.slice(0, -1), n]) });
}

/** The normed `x` through each of `parts` equal bands of the weight, such as queries, keys and values. */
export function projectParts(
  x: Tensor,
  weight: Weight,
  parts: number,
  options: PartsOptions = {},
): Tensor[] {
  const { norm, bias, rotation } = options;
  const width = widthOfParts('projectParts', weight, parts);
  const product = width % 2 ? undefined : fused(x, weight, options);
  return scope(() => {
    if (!product) {
      const normed = normalise(x, norm);
      return Array.from({ length: parts }, (_, part) => {
        const band = parts > 1 ? ([part * width, (part + 1) * width] as const) : undefined;
        const y = linear(normed, weight, bias, band);
        return rotation && part < rotation.parts ? rope(y, rotation.positions, rotation) : y;
      });
    }
    const { whole: out, pieces } = x.device.emptyTogether(parts, [...x.shape.slice(0, -1), width]);
    const turning = rotation && {
      ...rotationOf(pieces[0], rotation.positions, rotation),
      rotated: rotation.parts * width,
    };
    const layout = { partWidth: width, pitch: width, partStride: out.shape[1] };
    product.run({ ...turning, ...layout, out });
    return pieces;
  });
}
