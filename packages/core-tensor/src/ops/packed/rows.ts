// Rows on their way into a packed matrix.
import type { Device } from '../../device.js';
import { expectType } from '../../operation.js';
import { Tensor } from '../../tensor.js';
import { FLOAT_PRECISIONS, formatOf, type FloatPrecision } from './precision.js';

/** Whole rows, as a file stores them. */
export interface StoredRows {
  readonly precision: FloatPrecision;
  readonly bytes: ArrayBuffer;
}

export type Rows = Tensor | Float32Array | StoredRows;

/** The most values that are held unpacked at once. */
const PIECE_VALUES = 2 ** 22;

export function rowsPerPiece(device: Device, width: number): number {
  return Math.max(1, Math.floor(Math.min(PIECE_VALUES, device.limits.tensorBytes / 4) / width));
}

export function countValues(rows: Rows): number {
  if (rows instanceof Tensor) return rows.size;
  return 'bytes' in rows ? rows.bytes.byteLength / (rows.precision === 'f32' ? 4 : 2) : rows.length;
}

/** The rows on the device, still in the format that they came in. */
export function upload(device: Device, rows: Rows): { source: Tensor; sourceFormat: number } {
  if (rows instanceof Tensor || !('bytes' in rows)) {
    const source = rows instanceof Tensor ? rows : device.tensor(rows);
    expectType('PackedMatrix', 'float32', { rows: source });
    return { source, sourceFormat: formatOf('f32') };
  }
  const sourceFormat = formatOf(rows.precision, FLOAT_PRECISIONS);
  return { source: device.tensor(asWords(rows.bytes)), sourceFormat };
}

/** An odd number of halves is copied, to fill its last word. */
function asWords(bytes: ArrayBuffer): Int32Array {
  if (bytes.byteLength % 4 === 0) return new Int32Array(bytes);
  const words = new Int32Array(Math.ceil(bytes.byteLength / 4));
  new Uint8Array(words.buffer).set(new Uint8Array(bytes));
  return words;
}
