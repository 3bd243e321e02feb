import type { Device } from '../../device.js';
import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, expectIntegers, expectType, kernel, mismatch } from '../../operation.js';
import { operation, threads, willOverwrite } from '../../operation.js';
import { scope } from '../../scope.js';
import { asRows, formatShape, type Shape } from '../../shape.js';
import { Tensor } from '../../tensor.js';
import { add } from '../arithmetic/arithmetic.js';
import { concat, copyInto, reshape, slice } from '../layout/layout.js';
import { matmul, type Band } from '../matmul/matmul.js';
import { matvec, suitsMatvec, type WeightRows } from '../project/matvec.js';
import { tilingFor } from '../shared/tile.js';
import { BLOCK, BLOCK_WORDS, formatOf, quantisedOf, type Precision } from './precision.js';
import { countValues, rowsPerPiece, upload, type Rows } from './rows.js';

/** Smaller parts find room more easily, whatever a binding may hold. */
const MAX_PART_BYTES = 256 * 2 ** 20;

// Marked as pure, so that a page without packed weights carries none of their shaders.
const pack = /* @__PURE__ */ kernel(routines.packRows, (args) =>
  dispatch(shaders.packRows, args, threads(args.rows * args.blocks)),
);
const gather = /* @__PURE__ */ kernel(routines.packedGather, (args) =>
  dispatch(
    shaders.packedGather,
    { ...args, quantised: quantisedOf(args.format) },
    threads(args.count * Math.ceil(args.width / 4)),
  ),
);
const tiled = /* @__PURE__ */ kernel(routines.packedMatmul, (args) => {
  const tiling = tilingFor(args.out.device, { ...args, batch: 1, k: args.blocks * BLOCK });
  dispatch(
    shaders.packedMatmul,
    { ...args, ...tiling, quantised: quantisedOf(args.format) },
    tiling.groups,
  );
});

/** The rows from `start` to `end`, which fit in one binding. */
interface Part {
  readonly start: number;
  readonly end: number;
  /** [rows, blocks, words]; `layout.wgsl` has the layout. */
  readonly words: Tensor;
  /** [rows, blocks, 1] if the values are quantised, and otherwise empty. */
  readonly grids: Tensor;
}

/**
 * Weights that are not trained, in fewer bits and of any size, for `linear` and `embedding`. They are
 * expanded inside the kernels, and sums are float32. It keeps its memory until `dispose()`.
 */
export class PackedMatrix {
  readonly shape: readonly [rows: number, width: number];
  private readonly format: number;
  private readonly blocks: number;
  private readonly parts: Part[];

  /** Packs a tensor [rows, width] that is already on a device. */
  static from(weights: Tensor, precision: Precision): PackedMatrix {
    expectType('PackedMatrix', 'float32', { weights });
    return new PackedMatrix(weights.device, weights.shape, precision).write(weights);
  }

  /** A matrix whose rows are all still to be written. */
  constructor(
    readonly device: Device,
    shape: Shape,
    readonly precision: Precision,
  ) {
    if (shape.length !== 2) throw mismatch('PackedMatrix', 'a shape [rows, width]', { shape });
    const [rows, width] = shape;
    expectIntegers('PackedMatrix', 1, { rows, width });
    this.shape = [rows, width];
    this.format = formatOf(precision);
    this.blocks = Math.ceil(width / BLOCK);
    const { values, grid } = BLOCK_WORDS[precision];
    const partBytes = Math.min(device.limits.tensorBytes, MAX_PART_BYTES);
    const partRows = Math.floor(partBytes / (4 * this.blocks * values));
    if (partRows === 0)
      throw mismatch('PackedMatrix', `rows of at most ${partBytes} bytes`, { shape, precision });
    // The scope frees the first parts if a later one finds no room.
    this.parts = scope(() =>
      Array.from({ length: Math.ceil(rows / partRows) }, (_, part) => {
        const [start, end] = [part * partRows, Math.min((part + 1) * partRows, rows)];
        const of = (words: number): Tensor =>
          device.lasting([end - start, this.blocks, words], 'int32');
        return { start, end, words: of(values), grids: of(grid) };
      }),
    ).map((part) => ({ ...part, words: part.words.keep(), grids: part.grids.keep() }));
  }

  /** Rounds or quantises whole rows, on the device, and stores them from `firstRow` on. */
  write(rows: Rows, firstRow = 0): this {
    const { device, format, blocks } = this;
    const [height, width] = this.shape;
    const values = countValues(rows);
    const end = firstRow + values / width;
    const fits = [firstRow, end].every(Number.isInteger) && firstRow >= 0 && end <= height;
    if (!fits || (rows instanceof Tensor && rows.shape.at(-1) !== width))
      throw mismatch('PackedMatrix', `whole rows within ${this}`, { values, firstRow });
    scope(() => {
      const { source, sourceFormat } = upload(device, rows);
      for (const { words, grids, first, skipped, count } of this.within([firstRow, end])) {
        willOverwrite('PackedMatrix', words);
        const from = { source, sourceFormat, sourceRow: skipped, rows: count, width };
        pack({ ...from, out: words, grids, format, blocks, firstRow: first, fault: device.fault });
      }
    });
    return this;
  }

  dispose(): void {
    for (const { words, grids } of this.parts) {
      words.dispose();
      grids.dispose();
    }
  }

  toString(): string {
    return `${this.precision}${formatShape(this.shape)}`;
  }

  /** @internal `linear`, which has checked the shapes. */
  multiply(x: Tensor, bias: Tensor | undefined, band: Band): Tensor {
    return scope(() => {
      const y = operation(
        'linear',
        { x },
        {
          forward: () => this.product(x, band),
          gradient: (dy) => ({ x: () => reshape(this.transposedProduct(dy, band), x.shape) }),
        },
      );
      return bias ? add(y, slice(bias, 0, ...band)) : y;
    });
  }

  /** @internal A band for `project`, if it lies in one part and its rows are not padded. */
  rowsTogether(band: Band): WeightRows | undefined {
    const [{ words, grids, first }, ...others] = this.within(band);
    if (others.length > 0 || this.shape[1] % BLOCK) return;
    return { words, grids, format: this.format, width: this.shape[1], firstRow: first };
  }

  /** @internal `embedding`. Each part fills in the rows that it holds. */
  gather(ids: Tensor): Tensor {
    const { device, format, blocks } = this;
    const [entries, width] = this.shape;
    const out = device.empty([...ids.shape, width]);
    const shared = {
      ids,
      out,
      fault: device.fault,
      count: ids.size,
      entries,
      width,
      format,
      blocks,
    };
    for (const part of this.parts) gather({ ...shared, ...part });
    return out;
  }

  private product(x: Tensor, band: Band): Tensor {
    const { device, format, blocks } = this;
    const { rows: m, width } = asRows(x.shape);
    const leading = x.shape.slice(0, -1);
    const pitch = band[1] - band[0];
    const out = device.empty([...leading, pitch]);
    // With zeros against the padding of the weights, no kernel has a tail in its sum.
    const padded = blocks * BLOCK;
    if (width < padded) x = concat([x, device.zeros([...leading, padded - width])], -1);
    for (const { words, grids, first, skipped, count } of this.within(band)) {
      const weights = { words, grids, format, width: padded, firstRow: first };
      const args = { x, m, n: count, out, pitch, firstOutput: skipped };
      if (suitsMatvec(device, m, padded)) matvec(weights, args);
      else tiled({ ...weights, ...args, blocks });
    }
    return out;
  }

  /** dy [..., band] times those rows, expanded a piece at a time -> [rows of dy, width] */
  private transposedProduct(dy: Tensor, [start, end]: Band): Tensor {
    const { device } = this;
    const [, width] = this.shape;
    const { rows } = asRows(dy.shape);
    const step = rowsPerPiece(device, width);
    const total = device.zeros([rows, width]);
    for (let done = 0; done < end - start; done += step) {
      const count = Math.min(step, end - start - done);
      scope(() => {
        const slopes = reshape(slice(dy, -1, done, done + count), [rows, count]);
        copyInto(
          total,
          add(total, matmul(slopes, this.gather(device.arange(count, start + done)))),
        );
      });
    }
    return total;
  }

  /** The parts that hold a band: `count` rows from each one's `first`, after `skipped` of the band's. */
  private within([from, to]: Band): (Part & Record<'first' | 'skipped' | 'count', number>)[] {
    return this.parts
      .filter(({ start, end }) => start < to && end > from)
      .map((part) => {
        const row = Math.max(from, part.start);
        const count = Math.min(to, part.end) - row;
        return { ...part, first: row - part.start, skipped: row - from, count };
      });
  }
}
