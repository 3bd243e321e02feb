import { strFromU8, strToU8 } from 'fflate';

/** A NumPy array of numbers, in C order. */
export interface NumberArray {
  shape: number[];
  values: Float32Array;
}

const MAGIC = '\x93NUMPY';
/** NumPy's own limits. */
const MAX_AXES = 64;
const MAX_HEADER_BYTES = 10_012;
/** Strings are only ever compared with short names. */
const MAX_TEXT_BYTES = 1024;

const ARRAYS = {
  f4: Float32Array,
  f8: Float64Array,
  b1: Uint8Array,
  u1: Uint8Array,
  i1: Int8Array,
  u2: Uint16Array,
  i2: Int16Array,
  u4: Uint32Array,
  i4: Int32Array,
  u8: BigUint64Array,
  i8: BigInt64Array,
};

const damaged = (name: string): Error =>
  new Error(`The array "${name}" is damaged or cut short; save the file again.`);

function readHeader(bytes: Uint8Array, name: string): { layout: ArrayLayout; body: Uint8Array } {
  if (bytes.length < 12 || strFromU8(bytes.subarray(0, 6), true) !== MAGIC) throw damaged(name);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const start = bytes[6] === 1 ? 10 + view.getUint16(8, true) : 12 + view.getUint32(8, true);
  if (start > Math.min(bytes.length, MAX_HEADER_BYTES)) throw damaged(name);
  const header = strFromU8(bytes.subarray(0, start), true);
  const [, order, type] = /'descr': *'([<>|])(\w+)'/.exec(header) ?? [];
  const dimensions = /'shape': *\(([\d, L]*)\)/.exec(header);
  if (!dimensions) throw damaged(name);
  const shape = (dimensions[1].match(/\d+/g) ?? []).map(Number);
  const fortran = /'fortran_order': *True/.test(header);
  return { layout: { order, type, shape, fortran }, body: bytes.subarray(start) };
}

/** Reads one `.npy` member. `name` is for messages. */
export function readNpy(bytes: Uint8Array, name: string): NumberArray {
  const { layout, body } = readHeader(bytes, name);
  return decodeArray(body, layout, name);
}

/** The ASCII name that a member holds as Unicode or as bytes, or nothing if it holds no string. */
export function readNpyText(bytes: Uint8Array, name: string): string | undefined {
  const { layout, body } = readHeader(bytes, name);
  if (!/^[US]\d/.test(layout.type)) return undefined;
  // NumPy's Unicode is UTF-32, in which ASCII is itself and three zeros, in either byte order.
  return strFromU8(body.subarray(0, MAX_TEXT_BYTES), true).replaceAll('\0', '');
}

/** How NumPy lays an array out. `order` is the bytes', as in `<`, and `type` is as in `f4`. */
export interface ArrayLayout {
  order: string;
  type: string;
  shape: number[];
  fortran: boolean;
}

/** The numbers in an array's raw bytes. `name` is for messages. */
export function decodeArray(
  bytes: Uint8Array,
  { order, type, shape, fortran }: ArrayLayout,
  name: string,
): NumberArray {
  if (!Object.hasOwn(ARRAYS, type)) {
    throw new Error(
      `The array "${name}" has the type ${type ?? 'of a record'}; save it as float32 or float64.`,
    );
  }
  const count = shape.reduce((product, size) => product * size, 1);
  const itemSize = Number(type.slice(1));
  if (!(count * itemSize <= bytes.length && shape.length <= MAX_AXES)) throw damaged(name);

  // A copy, since a typed array must start on a multiple of its item's size.
  const body = new Uint8Array(bytes.subarray(0, count * itemSize));
  if (order === '>') {
    // Turning all the bytes round, and then all the items, leaves each item turned in its place.
    body.reverse();
    new ARRAYS[type as keyof typeof ARRAYS](body.buffer).reverse();
  }
  const stored = new ARRAYS[type as keyof typeof ARRAYS](body.buffer);
  const values =
    stored instanceof BigInt64Array || stored instanceof BigUint64Array
      ? Float32Array.from(stored, Number)
      : stored instanceof Float32Array
        ? stored
        : new Float32Array(stored);
  if (!fortran) return { shape, values };
  return transpose({ shape: shape.toReversed(), values }, [...shape.keys()].reverse());
}

/** The array with its axes in another order, as `numpy.transpose` gives it. */
export function transpose(source: NumberArray, axes: number[]): NumberArray {
  const shape = axes.map((axis) => source.shape[axis]);
  const strides = axes.map((axis) => source.shape.slice(axis + 1).reduce((a, b) => a * b, 1));
  const values = new Float32Array(source.values.length);
  const counters = shape.map(() => 0);
  for (let to = 0, from = 0; to < values.length; to++) {
    values[to] = source.values[from];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      from += strides[axis];
      if (++counters[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      counters[axis] = 0;
    }
  }
  return { shape, values };
}

/** One `.npy` member. `type` is NumPy's name for what `data` holds, such as `<f4`. */
export function writeNpy(type: string, shape: number[], data: ArrayBufferView): Uint8Array {
  const fields = `{'descr': '${type}', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join(' ')})}`;
  const start = Math.ceil((fields.length + 11) / 64) * 64;
  const bytes = new Uint8Array(start + data.byteLength);
  bytes.set(strToU8(`${MAGIC}\x01\0\0\0${fields}`.padEnd(start - 1) + '\n', true));
  new DataView(bytes.buffer).setUint16(8, start - 10, true);
  bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), start);
  return bytes;
}

export function writeNpyText(text: string): Uint8Array {
  const letters = Uint32Array.from(text, (letter) => letter.codePointAt(0) ?? 0);
  return writeNpy(`<U${letters.length}`, [], letters);
}
