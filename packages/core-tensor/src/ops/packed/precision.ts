import { asRows, type Shape } from '../../shape.js';

/** The kernels know each by its index here. */
export const PRECISIONS = ['f32', 'f16', 'bf16', 'q8', 'q4'] as const;
export type Precision = (typeof PRECISIONS)[number];

/** Those that store each value on its own. */
export const FLOAT_PRECISIONS = ['f32', 'f16', 'bf16'] as const;
export type FloatPrecision = (typeof FLOAT_PRECISIONS)[number];

/** Rows are padded to whole blocks of this many values. */
export const BLOCK = 32;

/** The 32-bit words of a block: those of its values, and the one that holds a quantised block's grid. */
export const BLOCK_WORDS: Readonly<Record<Precision, { values: number; grid: number }>> = {
  f32: { values: 32, grid: 0 },
  f16: { values: 16, grid: 0 },
  bf16: { values: 16, grid: 0 },
  q8: { values: 8, grid: 1 },
  q4: { values: 4, grid: 1 },
};

/** The kernels' number for a precision, which must be one of those `allowed`. */
export function formatOf(precision: Precision, allowed: readonly Precision[] = PRECISIONS): number {
  if (allowed.includes(precision)) return PRECISIONS.indexOf(precision);
  throw new Error(
    `There is no precision "${precision}" here: choose one of ${allowed.join(', ')}.`,
  );
}

/** For `expand.wgsl`: 1 if weights of this format have grids. */
export const quantisedOf = (format: number): number => BLOCK_WORDS[PRECISIONS[format]].grid;

/** The bytes that a `PackedMatrix` takes, with all axes but the last as its rows. */
export function packedBytes(shape: Shape, precision: Precision): number {
  formatOf(precision);
  const { rows, width } = asRows(shape);
  const { values, grid } = BLOCK_WORDS[precision];
  return 4 * rows * Math.ceil(width / BLOCK) * (values + grid);
}
