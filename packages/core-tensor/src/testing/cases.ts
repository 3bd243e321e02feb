// A case is an operation's inputs, the operation, and the same function in plain float64.
import { sizeOf } from '../shape.js';
import type { Tensor } from '../tensor.js';

export interface Input {
  shape: number[];
  dtype: 'float32' | 'int32';
  /** Each value, from its flat index and a seeded number in [0, 1). */
  value: (index: number, random: number) => number;
  differentiated: boolean;
}

export interface Case {
  name: string;
  inputs: Record<string, Input>;
  run: (inputs: Record<string, Tensor>) => Tensor;
  reference: (inputs: Record<string, number[]>) => number[];
  shape: number[];
  /** Of values and gradients, as a share of the reference or of 1, if that is more. 2e-5 by default. */
  tolerance?: number;
}

type Values = Input['value'] | number[];
const valueOf = (values: Values): Input['value'] =>
  Array.isArray(values) ? (i: number) => values[i] : values;

/** Floats whose gradient is checked; uniform in [-1, 1) by default. */
export function floats(shape: number[], values: Values = (_, random) => 2 * random - 1): Input {
  return { shape, dtype: 'float32', value: valueOf(values), differentiated: true };
}

/** Floats whose gradient is not taken. */
export function constants(shape: number[], values?: Values): Input {
  return { ...floats(shape, values), differentiated: false };
}

export function ints(shape: number[], values: Values): Input {
  return { shape, dtype: 'int32', value: valueOf(values), differentiated: false };
}

export const range = (length: number): number[] => Array.from({ length }, (_, i) => i);

export function total(length: number, term: (index: number) => number): number {
  let result = 0;
  for (let i = 0; i < length; i++) result += term(i);
  return result;
}

/** A row-major array with `value(...indices)` at each place. */
export function tabulate(shape: number[], value: (...indices: number[]) => number): number[] {
  const indices = shape.map(() => 0);
  return range(sizeOf(shape)).map(() => {
    const result = value(...indices);
    for (let axis = shape.length - 1; axis >= 0 && ++indices[axis] === shape[axis]; axis--) {
      indices[axis] = 0;
    }
    return result;
  });
}

/** The flat index of a place; axes of length 1, and missing leading ones, are broadcast. */
export function flat(shape: number[], indices: number[]): number {
  const own = indices.slice(indices.length - shape.length);
  return shape.reduce((index, length, axis) => index * length + (length > 1 ? own[axis] : 0), 0);
}
