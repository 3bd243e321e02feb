// A speech model's states in a shard. They outweigh all else in it, by 85 times for PersonaPlex, so
// they are written as they are made, and in bfloat16: unlike float16, it holds any size of outlier.

export interface States {
  shape: number[];
  /** All the values in order, in pieces of any size. It is read once. */
  values: Iterable<Float32Array> | AsyncIterable<Float32Array>;
}

const LENGTH_BYTES = 8;
const EXPONENT = 0x7f80;

/** To the nearest, and from halfway to the even one, as PyTorch rounds. */
function toBfloat16(values: Float32Array, name: string): Uint8Array {
  const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(values.length);
  for (let i = 0; i < bits.length; i++) {
    halves[i] = (bits[i] + 0x7fff + ((bits[i] >>> 16) & 1)) >>> 16;
    if (!Number.isFinite(values[i]) || (halves[i] & EXPONENT) === EXPONENT)
      throw new Error(`The speech tower gave ${values[i]} for "${name}"; check its weights.`);
  }
  return new Uint8Array(halves.buffer);
}

export function fromBfloat16(bytes: ArrayBuffer): Float32Array {
  const halves = new Uint16Array(bytes);
  const bits = new Uint32Array(halves.length);
  for (let i = 0; i < halves.length; i++) bits[i] = halves[i] << 16;
  return new Float32Array(bits.buffer);
}

/** The bytes of a safetensors file with these tensors added at its end. */
export async function* withStates(
  file: Uint8Array,
  states: Record<string, States>,
): AsyncGenerator<Uint8Array, void> {
  const start = LENGTH_BYTES + new DataView(file.buffer, file.byteOffset).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(file.subarray(LENGTH_BYTES, start))) as object;
  const sizeOf = ({ shape }: States): number => shape.reduce((all, size) => all * size, 1);
  let end = file.length - start;
  const entries = Object.entries(states).map(([name, tensor]) => [
    name,
    { dtype: 'BF16', shape: tensor.shape, data_offsets: [end, (end += 2 * sizeOf(tensor))] },
  ]);
  const text = Buffer.from(JSON.stringify({ ...header, ...Object.fromEntries(entries) }));
  const head = Buffer.alloc(LENGTH_BYTES + 8 * Math.ceil(text.length / 8), ' ');
  head.writeBigUInt64LE(BigInt(head.length - LENGTH_BYTES));
  head.set(text, LENGTH_BYTES);
  yield head;
  yield file.subarray(start);

  for (const [name, tensor] of Object.entries(states)) {
    let count = 0;
    for await (const values of tensor.values) {
      count += values.length;
      yield toBfloat16(values, name);
    }
    if (count !== sizeOf(tensor))
      throw new Error(`"${name}" is [${tensor.shape.join(', ')}], and was given ${count} values.`);
  }
}
