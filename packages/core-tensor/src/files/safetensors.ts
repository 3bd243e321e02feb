import { setFloat16 } from '@petamoriken/float16';
import { formatShape, sizeOf } from '../shape.js';
import type { TensorData } from '../tensor.js';
import type { HostTensor, HostTensors } from './host.js';
import { headerEnd, LENGTH_BYTES, parseHeader, type Entry } from './safetensors-header.js';

export interface Safetensors {
  /** Floats of any width are read as float32, and integers and booleans as int32. */
  readonly tensors: HostTensors;
  readonly metadata: Record<string, string>;
}

export interface WriteOptions {
  /** How floats are stored: `F32` by default. A function chooses for each tensor. */
  floats?: 'F32' | 'F16' | ((name: string, tensor: HostTensor) => 'F32' | 'F16');
}

const LARGEST_HALF = 65_504;

export function decodeSafetensors(file: Uint8Array | ArrayBuffer): Safetensors {
  const bytes = ArrayBuffer.isView(file) ? file : new Uint8Array(file);
  const header = bytes.subarray(0, headerEnd(bytes, bytes.length));
  const { places, metadata } = parseHeader(header, bytes.length);
  const tensors = [...places].map(([name, { shape, start, end, decode }]) => {
    // A copy, which is aligned whatever the file's layout. `Buffer#slice` would not make one.
    const { buffer } = new Uint8Array(bytes.subarray(start, end));
    return [name, { shape, data: decode(buffer, name) }] as const;
  });
  return { tensors: Object.fromEntries(tensors), metadata };
}

function encodeValues(name: string, data: TensorData, dtype: string): Uint8Array {
  if (dtype !== 'F16') return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  const view = new DataView(new ArrayBuffer(2 * data.length));
  data.forEach((value, i) => {
    if (Number.isFinite(value) && Math.abs(value) > LARGEST_HALF) {
      throw new Error(
        `The tensor "${name}" holds ${value}, which does not fit in F16: save it as F32.`,
      );
    }
    setFloat16(view, 2 * i, value, true);
  });
  return new Uint8Array(view.buffer);
}

export function encodeSafetensors(
  tensors: HostTensors,
  metadata: Record<string, string> = {},
  { floats = 'F32' }: WriteOptions = {},
): Uint8Array<ArrayBuffer> {
  const parts = Object.entries(tensors).map(([name, tensor]) => {
    const { shape, data } = tensor;
    if (
      data.length !== sizeOf(shape) ||
      !(data instanceof Float32Array || data instanceof Int32Array)
    ) {
      throw new Error(
        `The tensor "${name}" must be a Float32Array or an Int32Array that fills its shape ${formatShape(shape)}.`,
      );
    }
    const dtype =
      data instanceof Int32Array
        ? 'I32'
        : typeof floats === 'string'
          ? floats
          : floats(name, tensor);
    return { name, dtype, shape: [...shape], bytes: encodeValues(name, data, dtype) };
  });
  // Wide types first, so that every tensor is aligned for readers that map the file.
  parts.sort((a, b) => Number(a.dtype === 'F16') - Number(b.dtype === 'F16'));

  let size = 0;
  const entries = parts.map(({ name, dtype, shape, bytes }): [string, Entry] => [
    name,
    { dtype, shape, data_offsets: [size, (size += bytes.length)] },
  ]);
  const header = new TextEncoder().encode(
    JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }),
  );
  const dataStart = LENGTH_BYTES + 8 * Math.ceil(header.length / 8);
  const file = new Uint8Array(dataStart + size).fill(' '.charCodeAt(0), LENGTH_BYTES, dataStart);
  new DataView(file.buffer).setUint32(0, dataStart - LENGTH_BYTES, true);
  file.set(header, LENGTH_BYTES);
  parts.forEach(({ bytes }, i) => file.set(bytes, dataStart + entries[i][1].data_offsets[0]));
  return file;
}
