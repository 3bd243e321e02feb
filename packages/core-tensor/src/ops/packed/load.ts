import type { Device } from '../../device.js';
import type { SafetensorsFile } from '../../files/safetensors-file.js';
import { mismatch } from '../../operation.js';
import { asRows, type Shape } from '../../shape.js';
import { expectBand, type Band } from '../matmul/matmul.js';
import { PackedMatrix } from './packed.js';
import type { FloatPrecision, Precision } from './precision.js';
import { countValues, rowsPerPiece, type StoredRows } from './rows.js';

type Piece = Float32Array | StoredRows;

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
  read: (start: number, end: number) => Promise<Piece>,
  { precision, onProgress, signal, name }: Omit<MatrixOptions, 'rows'> & { name?: string },
): Promise<PackedMatrix> {
  const matrix = new PackedMatrix(device, shape, precision);
  const [rows, width] = shape;
  const step = rowsPerPiece(device, width);
  const endOf = (start: number): number => Math.min(start + step, rows);

  async function pack(piece: Piece, start: number): Promise<void> {
    const values = (endOf(start) - start) * width;
    if (countValues(piece) !== values)
      throw mismatch('streamMatrix', `${values} values from row ${start}`, {
        values: countValues(piece),
      });
    matrix.write(piece, start);
    // A GPU's queue holds a copy of each upload until it has run. This also throws for bad weights.
    await device.read([]).catch((cause: Error) => {
      throw name ? new Error(`Loading "${name}": ${cause.message}`, { cause }) : cause;
    });
    onProgress?.(values);
  }

  try {
    let packing: Promise<void> | undefined;
    for (let start = 0; start < rows; start += step) {
      const [piece] = await Promise.all([read(start, endOf(start)), packing]);
      signal?.throwIfAborted();
      packing = pack(piece, start);
    }
    await packing;
    return matrix;
  } catch (error) {
    matrix.dispose();
    throw error;
  }
}

const STORED: Readonly<Record<string, FloatPrecision>> = {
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
  return streamMatrix(device, [last - first, width], read, { ...options, name });
}
