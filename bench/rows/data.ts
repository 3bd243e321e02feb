// Seeded arrays on the host, which every library's process makes alike.
import { Random } from '@dyad/core-tensor';
import type { Data } from '../peers/workload.js';

export type Floats = Data<Float32Array>;

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

export const range = (length: number, start = 0): number[] =>
  Array.from({ length }, (_, i) => start + i);

export function floats(shape: number[], value: (index: number) => number): Floats {
  const values = new Float32Array(sizeOf(shape));
  for (let i = 0; i < values.length; i++) values[i] = value(i);
  return { shape, values };
}

export function ints(values: ArrayLike<number>, shape = [values.length]): Data<Int32Array> {
  return { shape, values: Int32Array.from(values) };
}

/** Gives arrays of uniform noise, each one unlike the last. */
export function noiseSource(): (shape: number[], deviation?: number, mean?: number) => Floats {
  const random = new Random(1);
  return (shape, deviation = 1, mean = 0) => {
    const span = Math.sqrt(12) * deviation;
    return floats(shape, () => mean + span * (random.next() - 0.5));
  };
}

/** Swaps the first two axes of `values` [rows, columns, inner]. */
export function swapAxes(values: Float32Array, rows: number, columns: number): Float32Array {
  const inner = values.length / rows / columns;
  const swapped = new Float32Array(values.length);
  for (let row = 0, from = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const to = (column * rows + row) * inner;
      for (let i = 0; i < inner; i++) swapped[to + i] = values[from++];
    }
  }
  return swapped;
}

/** Swaps the last two axes of a matrix, or of a batch of one. */
export function transposed({ shape, values, ...rest }: Floats): Floats {
  const [rows, columns] = shape.slice(-2);
  const swapped = [...shape.slice(0, -2), columns, rows];
  return { ...rest, shape: swapped, values: swapAxes(values, rows, columns) };
}

/** [1, length, heads * size] -> [1, heads, length, size] */
export function headsFirst({ shape, values, ...rest }: Floats, heads: number): Floats {
  const [, length, width] = shape;
  const split = [1, heads, length, width / heads];
  return { ...rest, shape: split, values: swapAxes(values, length, heads) };
}

/** To add to scores [queries, keys], where the last query sees the last key. */
export function causalBias(queries: number, keys: number, window = Infinity): Floats {
  return floats([queries, keys], (i) => {
    const age = Math.floor(i / keys) + keys - queries - (i % keys);
    return age >= 0 && age < window ? 0 : -1e4;
  });
}
