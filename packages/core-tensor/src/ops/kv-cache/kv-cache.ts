import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import type { Device } from '../../device.js';
import {
  dispatch,
  expectIntegers,
  expectType,
  kernel,
  mismatch,
  threads,
  willOverwrite,
} from '../../operation.js';
import { scope } from '../../scope.js';
import { sameShape, sizeOf, type Shape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { attendStored, type AttentionOptions } from '../attention/attention.js';
import { fill } from '../fill/fill.js';
import { FLOAT_PRECISIONS, formatOf, type FloatPrecision } from '../packed/precision.js';

/** `out` is the cache's positions. */
const append = kernel(routines.appendToCache, (args) =>
  dispatch(shaders.appendToCache, args, threads(args.batch * args.count * args.words)),
);

export interface KvCacheOptions {
  /** To attend after appending n tokens at once, this must be at least `window + n - 1`. */
  capacity: number;
  /** The key heads times their size. */
  width: number;
  batch?: number;
  /** `f32` by default. `f16` and `bf16` take half the memory, and need an even width. */
  precision?: FloatPrecision;
}

/** [batch, capacity, the 32-bit words of a token] */
function storedShape({ capacity, width, batch = 1, precision = 'f32' }: KvCacheOptions): Shape {
  expectIntegers('KvCache', 1, { capacity, width, batch });
  formatOf(precision, FLOAT_PRECISIONS);
  if (precision === 'f32') return [batch, capacity, width];
  if (width % 2) throw mismatch('KvCache', `an even width in ${precision}`, { width });
  return [batch, capacity, width / 2];
}

/** A ring of the latest keys and values. Its shapes never change, so its use can be recorded. */
export class KvCache {
  /** [batch, capacity, width], or in 16 bits int32 [batch, capacity, width / 2]. */
  readonly keys: Tensor;
  readonly values: Tensor;
  /** int32 [capacity]: the position of each slot's key, or -1. */
  readonly positions: Tensor;
  readonly precision: FloatPrecision;
  readonly width: number;

  /** The memory that a cache takes. */
  static bytes(options: KvCacheOptions): number {
    return 4 * (2 * sizeOf(storedShape(options)) + options.capacity);
  }

  constructor(device: Device, options: KvCacheOptions) {
    const shape = storedShape(options);
    this.precision = options.precision ?? 'f32';
    this.width = options.width;
    const dtype = this.precision === 'f32' ? 'float32' : 'int32';
    // The scope frees the first ones if a later one finds no room.
    [this.keys, this.values, this.positions] = scope(() => [
      device.lasting(shape, dtype),
      device.lasting(shape, dtype),
      device.lasting([options.capacity], 'int32'),
    ]).map((tensor) => tensor.keep());
    this.reset();
  }

  /**
   * Stores k and v [batch, n, width] with their int32 positions [n], token i in slot
   * `slots[i] mod capacity`. Give `slots` when positions repeat or are negative (hidden).
   */
  append(k: Tensor, v: Tensor, positions: Tensor, slots: Tensor = positions): void {
    const { keys, values, width } = this;
    const [batch, capacity, words] = keys.shape;
    const count = positions.size;
    expectType('KvCache', 'float32', { k, v });
    expectType('KvCache', 'int32', { positions, slots });
    const fits = [k, v].every(({ shape }) => sameShape(shape, [batch, count, width]));
    if (!fits || slots.size !== count || count > capacity) {
      throw mismatch(
        'KvCache',
        `k and v [${batch}, n, ${width}], and n <= ${capacity} positions and slots`,
        { k, v, positions, slots },
      );
    }
    for (const tensor of [keys, values, this.positions]) willOverwrite('KvCache', tensor);
    append({
      k,
      v,
      positions,
      slots,
      keys,
      values,
      out: this.positions,
      fault: k.device.fault,
      batch,
      count,
      capacity,
      words,
      format: formatOf(this.precision),
    });
  }

  /** Attention of q [batch, queries, heads * headDim] over what is stored. */
  attend(
    q: Tensor,
    options: Omit<AttentionOptions, 'keyPositions'> & { queryPositions: Tensor },
  ): Tensor {
    return attendStored(q, this.keys, this.values, this.precision, {
      ...options,
      keyPositions: this.positions,
    });
  }

  reset(): void {
    fill(this.keys, 0);
    fill(this.values, 0);
    fill(this.positions, -1);
  }

  dispose(): void {
    for (const tensor of [this.keys, this.values, this.positions]) tensor.dispose();
  }
}
