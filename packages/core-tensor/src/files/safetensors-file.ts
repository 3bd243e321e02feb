import { expectBand, type Band } from '../ops/matmul/matmul.js';
import { sizeOf } from '../shape.js';
import type { HostTensor } from './host.js';
import { headerEnd, LENGTH_BYTES, parseHeader, truncated } from './safetensors-header.js';
import type { Header, Place, StoredTensor } from './safetensors-header.js';
import type { ByteSource } from './source.js';

async function readRange(source: ByteSource, start: number, end: number): Promise<ArrayBuffer> {
  const bytes = await source.slice(start, end).arrayBuffer();
  if (bytes.byteLength < end - start) throw truncated(end, start + bytes.byteLength);
  return bytes;
}

/** A safetensors file of which only the header is in memory. Get one from `openSafetensors`. */
export class SafetensorsFile {
  readonly metadata: Record<string, string>;
  private readonly places: Header['places'];

  /** @internal */
  constructor(
    private readonly source: ByteSource,
    { places, metadata }: Header,
  ) {
    this.places = places;
    this.metadata = metadata;
  }

  /** The type and shape of each tensor, by name. */
  get tensors(): ReadonlyMap<string, StoredTensor> {
    return this.places;
  }

  /** A tensor, or a range of its first axis: floats as float32, and all else as int32. */
  async read(name: string, rows?: Band): Promise<HostTensor> {
    const { shape, decode } = this.place(name);
    if (!rows) return { shape, data: decode(await this.bytes(name, 0, sizeOf(shape)), name) };
    expectBand(`Reading "${name}"`, rows, shape[0] ?? 0);
    const [start, end] = rows;
    const width = sizeOf(shape.slice(1));
    const bytes = await this.bytes(name, start * width, end * width);
    return { shape: shape.with(0, end - start), data: decode(bytes, name) };
  }

  /** @internal The values from `first` to `last` of a tensor, as they are stored. */
  bytes(name: string, first: number, last: number): Promise<ArrayBuffer> {
    const { start, valueBytes } = this.place(name);
    return readRange(this.source, start + first * valueBytes, start + last * valueBytes);
  }

  /** @internal */
  place(name: string): Place {
    const place = this.places.get(name);
    if (place) return place;
    throw new Error(`The safetensors file has no tensor "${name}": use this model's own weights.`);
  }
}

/** Reads the header, and refuses a file that is damaged or cut short before any tensor is read. */
export async function openSafetensors(source: ByteSource): Promise<SafetensorsFile> {
  const upTo = async (end: number): Promise<Uint8Array> =>
    new Uint8Array(await readRange(source, 0, Math.min(end, source.size)));
  const header = await upTo(headerEnd(await upTo(LENGTH_BYTES + 1), source.size));
  return new SafetensorsFile(source, parseHeader(header, source.size));
}
