import { Float16Array } from '@petamoriken/float16';
import type { TensorData } from '../tensor.js';

let halfValues: Float32Array | undefined;

/** Through a table of every half, since converting millions one by one takes seconds. */
export function widenHalves(buffer: ArrayBuffer): Float32Array {
  const table = (halfValues ??= Float32Array.from(
    new Float16Array(new Uint16Array(2 ** 16).map((_, bits) => bits).buffer),
  ));
  const bits = new Uint16Array(buffer);
  const values = new Float32Array(bits.length);
  for (let i = 0; i < bits.length; i++) values[i] = table[bits[i]];
  return values;
}

function brainFloats(buffer: ArrayBuffer): Float32Array {
  const bits = new Uint32Array(new Uint16Array(buffer));
  for (let i = 0; i < bits.length; i++) bits[i] <<= 16;
  return new Float32Array(bits.buffer);
}

/** Wide integers, which must fit in int32. */
function narrow(values: Uint32Array | BigInt64Array | BigUint64Array, name: string): Int32Array {
  return new Int32Array(values.length).map((_, i) => {
    const value = Number(values[i]);
    if ((value | 0) === value) return value;
    throw new Error(
      `The tensor ${JSON.stringify(name)} holds ${values[i]}, which does not fit in int32: store it as floats.`,
    );
  });
}

export type Decoder = [bytes: number, decode: (buffer: ArrayBuffer, name: string) => TensorData];

/** By the names that safetensors gives its types. */
export const DECODERS = new Map<string, Decoder>([
  ['F64', [8, (buffer) => new Float32Array(new Float64Array(buffer))]],
  ['F32', [4, (buffer) => new Float32Array(buffer)]],
  ['F16', [2, widenHalves]],
  ['BF16', [2, brainFloats]],
  ['I64', [8, (buffer, name) => narrow(new BigInt64Array(buffer), name)]],
  ['U64', [8, (buffer, name) => narrow(new BigUint64Array(buffer), name)]],
  ['I32', [4, (buffer) => new Int32Array(buffer)]],
  ['U32', [4, (buffer, name) => narrow(new Uint32Array(buffer), name)]],
  ['I16', [2, (buffer) => new Int32Array(new Int16Array(buffer))]],
  ['U16', [2, (buffer) => new Int32Array(new Uint16Array(buffer))]],
  ['I8', [1, (buffer) => new Int32Array(new Int8Array(buffer))]],
  ['U8', [1, (buffer) => new Int32Array(new Uint8Array(buffer))]],
  ['BOOL', [1, (buffer) => new Int32Array(new Uint8Array(buffer))]],
]);
