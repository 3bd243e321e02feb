// A safetensors file is the length of its header, the header in JSON, and the tensors' bytes.
import { sizeOf, type Shape } from '../shape.js';
import { DECODERS, type Decoder } from './decoders.js';

/** A tensor as the header spells it. */
export interface Entry {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

export interface StoredTensor {
  /** As safetensors names it: `F32`, `BF16`, `I64`, ... */
  readonly dtype: string;
  readonly shape: Shape;
}

/** Where a tensor lies in its file, in bytes, and how to read it. */
export interface Place extends StoredTensor {
  readonly start: number;
  readonly end: number;
  readonly valueBytes: number;
  readonly decode: Decoder[1];
}

export interface Header {
  readonly places: ReadonlyMap<string, Place>;
  readonly metadata: Record<string, string>;
}

export const LENGTH_BYTES = 8;
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

export const truncated = (needed: number, found: number): Error =>
  new Error(
    `The safetensors file is cut short (${found} of at least ${needed} bytes): download or save it again.`,
  );

const damaged = (cause: string): Error =>
  new Error(`The safetensors file is damaged (${cause}): download or save it again.`);

/** The byte at which the header ends, from the first nine of a file of `size` bytes. */
export function headerEnd(first: Uint8Array, size: number): number {
  const view = new DataView(first.buffer, first.byteOffset, first.byteLength);
  if (first[LENGTH_BYTES] !== '{'.charCodeAt(0) || view.getUint32(4, true) !== 0) {
    throw new Error(
      'This is not a safetensors file: pass a .safetensors file, not a pickle, an archive or a Git LFS pointer.',
    );
  }
  const length = view.getUint32(0, true);
  if (LENGTH_BYTES + length > size) throw truncated(LENGTH_BYTES + length, size);
  if (length > MAX_HEADER_BYTES) throw damaged('its header is over 100 MB');
  return LENGTH_BYTES + length;
}

const isCounts = (list: unknown): list is number[] =>
  Array.isArray(list) && list.every((value) => Number.isSafeInteger(value) && value >= 0);

function placeOf(name: string, entry: unknown, dataStart: number): Place {
  const { dtype, shape, data_offsets: offsets } = (entry ?? {}) as Partial<Entry>;
  const quoted = JSON.stringify(name);
  if (!isCounts(shape) || !isCounts(offsets)) throw damaged(`${quoted} has no shape or place`);
  if (typeof dtype !== 'string' || !/^\w+$/.test(dtype)) throw damaged(`${quoted} has no type`);
  const decoder = DECODERS.get(dtype);
  if (!decoder)
    throw new Error(
      `The tensor ${quoted} has the unsupported type ${dtype}: save it as F32, F16 or BF16.`,
    );
  const [valueBytes, decode] = decoder;
  const [start, end] = offsets.map((offset) => dataStart + offset);
  if (end - start !== valueBytes * sizeOf(shape))
    throw damaged(`the size of ${quoted} does not fit its shape`);
  return { dtype, shape, start, end, valueBytes, decode };
}

function parseJson(text: Uint8Array): Record<string, unknown> {
  try {
    return JSON.parse(new TextDecoder().decode(text)) as Record<string, unknown>;
  } catch {
    throw damaged('its header is not JSON');
  }
}

/** The format allows only texts in the metadata. */
function textsOf(metadata: unknown): Record<string, string> {
  const entries = typeof metadata === 'object' ? Object.entries(metadata ?? {}) : [];
  return Object.fromEntries(entries.filter(([, value]) => typeof value === 'string'));
}

/** Reads the bytes up to `headerEnd`, and checks that each tensor has its own part of the file. */
export function parseHeader(bytes: Uint8Array, size: number): Header {
  const { __metadata__: metadata, ...entries } = parseJson(bytes.subarray(LENGTH_BYTES));
  const places = new Map(
    Object.entries(entries).map(([name, entry]) => [name, placeOf(name, entry, bytes.length)]),
  );
  let reached = 0;
  for (const [name, { start, end }] of [...places].sort(([, a], [, b]) => a.start - b.start)) {
    if (start < reached && start < end)
      throw damaged(`${JSON.stringify(name)} overlaps another tensor`);
    reached = Math.max(reached, end);
  }
  if (reached > size) throw truncated(reached, size);
  return { places, metadata: textsOf(metadata) };
}
