import type { Device } from '../../device.js';
import type { SafetensorsFile } from '../../files/safetensors-file.js';
import { asRows, type Shape } from '../../shape.js';
import { expectBand, type Band } from '../matmul/matmul.js';
import { PackedMatrix, type StoredRows } from './packed.js';
import type { Precision } from './precision.js';

/** The values that are read, uploaded and packed at a time. */
const PIECE_VALUES = 2 ** 22;

export interface MatrixOptions {
  precision: Precision;
  /** Only these rows. All axes but the last count as rows. */
  rows?: Band;
  /** Called after each piece with the number of its values. */
  onProgress?: (values: number) => void;
  signal?: AbortSignal;
}

/**
 * Builds a matrix from pieces that `read` gives. One is read while the last is packed, and no more
 * are ever in memory, the driver's included. If it fails, nothing stays allocated.
 */
export async function streamMatrix(
  device: Device,
  shape: Shape,
  read: (start: number, end: number) => Promise<Float32Array | StoredRows>,
  { precision, onProgress, signal }: Omit<MatrixOptions, 'rows'>,
): Promise<PackedMatrix> {
  const matrix = new PackedMatrix(device, shape, precision);
  const [rows, width] = shape;
  const step = Math.max(
    1,
    Math.floor(Math.min(PIECE_VALUES, device.limits.tensorBytes / 4) / width),
  );
  try {
    let piece: Awaited<ReturnType<typeof read>> | undefined = await read(0, Math.min(step, rows));
    for (let start = 0; piece; start += step) {
      signal?.throwIfAborted();
      const end = Math.min(start + step, rows);
      const size =
        'bytes' in piece
          ? piece.bytes.byteLength / (piece.precision === 'f32' ? 4 : 2)
          : piece.length;
      if (size !== (end - start) * width)
        throw new Error(
          `streamMatrix: rows ${start} to ${end} of ${matrix} hold ${(end - start) * width} values, but got ${size}.`,
        );
      const next = end < rows ? read(end, Math.min(end + step, rows)) : undefined;
      // A queue holds a copy of each upload until it has run, so wait for it.
      const packed = (async (rows) => void (await matrix.write(rows, start).device.read([])))(
        piece,
      );
      [piece] = await Promise.all([next, packed]);
      onProgress?.(size);
    }
    return matrix;
  } catch (error) {
    matrix.dispose();
    throw error;
  }
}

const STORED: Readonly<Record<string, StoredRows['precision']>> = {
  F32: 'f32',
  F16: 'f16',
  BF16: 'bf16',
};

/** Streams a tensor of a file into a matrix. Its bytes go to the device as they are stored. */
export async function loadMatrix(
  device: Device,
  file: SafetensorsFile,
  name: string,
  options: MatrixOptions,
): Promise<PackedMatrix> {
  const { dtype, shape } = file.place(name);
  const precision = STORED[dtype];
  if (!precision)
    throw new Error(
      `The weights "${name}" are stored as ${dtype}: use a checkpoint in F32, F16 or BF16.`,
    );
  const { rows, width } = asRows(shape);
  const [first, last] = options.rows ?? [0, rows];
  expectBand(`Loading "${name}"`, [first, last], rows);
  const read = async (start: number, end: number): Promise<StoredRows> => ({
    precision,
    bytes: await file.bytes(name, (first + start) * width, (first + end) * width),
  });
  return streamMatrix(device, [last - first, width], read, options);
}
