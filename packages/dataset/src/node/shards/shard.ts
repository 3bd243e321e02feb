// Rows of a safetensors file, read without the rest of it.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import * as z from 'zod';
import type { ShardEntry } from './manifest.js';
import { fromBfloat16 } from './states.js';

const LENGTH_BYTES = 8;
/** Room for the names of some hundred thousand tensors. */
const MAX_HEADER_BYTES = 2 ** 24;

const count = z.int().nonnegative();
const tensorSchema = z.object({
  dtype: z.string(),
  shape: z.array(count).min(1),
  data_offsets: z.tuple([count, count]),
});

interface Place {
  dtype: string;
  shape: number[];
  /** In the file. */
  offset: number;
}

const valueBytes = (dtype: string): number => (dtype === 'BF16' ? 2 : 4);
const product = (sizes: number[]): number => sizes.reduce((all, size) => all * size, 1);

/** One conversation's file. It keeps nothing open and nothing cached, so any number may be held. */
export class Shard implements ShardEntry {
  readonly name: string;
  readonly frames: number;
  readonly stretches?: [number, number][][];

  constructor(
    readonly path: string,
    { name, frames, stretches }: ShardEntry,
  ) {
    this.name = name;
    this.frames = frames;
    this.stretches = stretches;
  }

  /** Of every tensor, by name. */
  shapes(): Record<string, number[]> {
    return this.withFile((_, places) =>
      Object.fromEntries([...places].map(([name, { shape }]) => [name, shape])),
    );
  }

  /** The `kind` in its metadata; nothing for a file that has none, or cannot be read. */
  kind(): string | undefined {
    try {
      return this.withFile((_file, _places, kind) => kind);
    } catch {
      return undefined;
    }
  }

  /** `rows` rows from `start`; all by default. With `person`, they are rows of `tensor[person]`. */
  floats(tensor: string, start = 0, rows?: number, person?: number): Float32Array {
    const { dtype, bytes } = this.read(['F32', 'BF16'], tensor, start, rows, person);
    return dtype === 'BF16' ? fromBfloat16(bytes) : new Float32Array(bytes);
  }

  /** As `floats`, for a tensor of integers. */
  ints(tensor: string, start = 0, rows?: number, person?: number): Int32Array {
    return new Int32Array(this.read(['I32'], tensor, start, rows, person).bytes);
  }

  private read(
    dtypes: string[],
    tensor: string,
    start: number,
    wanted?: number,
    person?: number,
  ): { dtype: string; bytes: ArrayBuffer } {
    return this.withFile((file, places) => {
      const place = places.get(tensor);
      if (!place || !dtypes.includes(place.dtype))
        throw this.damaged(`it has no ${dtypes[0]} tensor "${tensor}"`);
      const [people, length, ...row] = person === undefined ? [1, ...place.shape] : place.shape;
      const [index, rows] = [person ?? 0, wanted ?? length - start];
      const isCount = (n: number): boolean => Number.isInteger(n) && n >= 0;
      if (![index, start, rows].every(isCount) || !(index < people && start + rows <= length)) {
        throw new Error(
          `${this.path}: "${tensor}" is [${place.shape.join(', ')}], and has no rows ${start} to ${start + rows}${person === undefined ? '' : ` of person ${person}`}.`,
        );
      }
      const rowBytes = valueBytes(place.dtype) * product(row);
      const bytes = new Uint8Array(rows && rows * rowBytes);
      readSync(file, bytes, { position: place.offset + (index * length + start) * rowBytes });
      return { dtype: place.dtype, bytes: bytes.buffer };
    });
  }

  private withFile<Result>(
    use: (file: number, places: Map<string, Place>, kind?: string) => Result,
  ): Result {
    let file: number;
    try {
      file = openSync(this.path, 'r');
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw cause;
      throw new Error(`${this.path}: The shard is missing; run dyad data prepare again.`, {
        cause,
      });
    }
    try {
      return use(file, ...this.readHeader(file));
    } finally {
      closeSync(file);
    }
  }

  private readHeader(file: number): [places: Map<string, Place>, kind?: string] {
    const { size } = fstatSync(file);
    const prefix = Buffer.alloc(LENGTH_BYTES);
    readSync(file, prefix, { position: 0 });
    const length = Number(prefix.readBigUInt64LE());
    if (length > Math.min(MAX_HEADER_BYTES, size - LENGTH_BYTES))
      throw this.damaged('it has no header');
    const text = Buffer.alloc(length);
    readSync(file, text, { position: LENGTH_BYTES });

    let tensors, kind;
    try {
      const header = JSON.parse(text.toString()) as Record<string, unknown>;
      kind = (header.__metadata__ as { kind?: string } | undefined)?.kind;
      delete header.__metadata__;
      tensors = Object.entries(header).map(([name, entry]) => ({
        name,
        ...tensorSchema.parse(entry),
      }));
    } catch {
      throw this.damaged('its header cannot be read');
    }
    const first = LENGTH_BYTES + length;
    const places = new Map<string, Place>();
    for (const { name, dtype, shape, data_offsets: offsets } of tensors) {
      if (
        offsets[1] - offsets[0] !== valueBytes(dtype) * product(shape) ||
        first + offsets[1] > size
      )
        throw this.damaged(`${JSON.stringify(name)} is cut short`);
      places.set(name, { dtype, shape, offset: first + offsets[0] });
    }
    return [places, kind];
  }

  private damaged(cause: string): Error {
    return new Error(
      `${this.path}: The shard is damaged (${cause}); delete it, and run dyad data prepare again.`,
    );
  }
}
