// The arrays of NumPy, SciPy and chumpy, from what `readPickle` wrote down of them.
import { bytesOf, PyObject, wordOf, type Pickled } from '@dyad/pickle';
import { decodeArray, transpose, type NumberArray } from '../files/npy.js';

/** The names that pickles of such arrays call for. */
export const ARRAY_CLASSES = new RegExp(
  `^(${[
    /numpy\.(ndarray|dtype|(matrixlib\.defmatrix\.)?matrix)/,
    /numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)/,
    /scipy\.sparse\.\w+\.(csc|csr|coo)_(matrix|array)/,
    /chumpy\.\w+\.\w+/,
  ]
    .map(({ source }) => source)
    .join('|')})$`,
);

/**
 * Numbers made for one array and its parts, for each byte of the file. Sparse and repeated arrays
 * state any size for free, but none of a model's is larger than its dense pose correctives.
 */
const NUMBERS_PER_BYTE = 2;
const MAX_PARTS = 100_000;
const MAX_DEPTH = 16;

/** A dense, sparse or chumpy array, a number, or a list of equal ones. `name` is for messages. */
export function toArray(value: Pickled, name: string, fileBytes: number): NumberArray {
  return new ArrayReader(name, NUMBERS_PER_BYTE * fileBytes).read(value, 0);
}

class ArrayReader {
  private parts = 0;

  constructor(
    private readonly name: string,
    private numbersLeft: number,
  ) {}

  read(value: Pickled | undefined, depth: number): NumberArray {
    if (depth > MAX_DEPTH || ++this.parts > MAX_PARTS) throw this.tooLarge();
    if (typeof value === 'number') return { shape: [], values: Float32Array.of(value) };
    if (Array.isArray(value)) return this.stack(value.map((item) => this.read(item, depth + 1)));
    if (!(value instanceof PyObject)) throw this.damaged();

    const { name, args, state } = value;
    const field = (key: string): Pickled | undefined =>
      state instanceof Map ? state.get(key) : undefined;
    const part = (key: string): NumberArray => this.read(field(key), depth + 1);
    const kind = name.slice(name.lastIndexOf('.') + 1);
    if (kind === '_reconstruct' && Array.isArray(state)) {
      const [shape, dtype, fortran, data] = state.slice(-4);
      return this.dense(data, dtype, shape, Boolean(fortran));
    }
    if (kind === '_frombuffer') return this.buffered(args);
    if (kind === 'scalar') return this.dense(args[1], args[0], [], false);
    if (kind === 'Ch') return part('x');
    if (kind === 'Select') return this.select(part('a'), part('idxs'), field('preferred_shape'));
    if (name.startsWith('scipy.')) {
      const shape = this.shape(field('_shape') ?? field('shape'));
      const { values } = part('data');
      if (kind.startsWith('coo')) {
        const both = field('coords') ?? [field('row') ?? null, field('col') ?? null];
        const places = this.read(both, depth + 1).values;
        return this.scatter(shape, places, places.subarray(values.length), values);
      }
      const [minor, major] = [part('indices').values, this.expand(part('indptr').values, values)];
      return kind.startsWith('csr')
        ? this.scatter(shape, major, minor, values)
        : this.scatter(shape, minor, major, values);
    }
    throw new Error(
      `The array "${this.name}" is a ${name}, which only Python can work out; save it as numpy.array(${this.name}).`,
    );
  }

  private damaged(): Error {
    return new Error(`"${this.name}" is damaged, or is not an array of numbers; save it again.`);
  }

  private tooLarge(): Error {
    return new Error(
      `The array "${this.name}" is too large for its file, or too deeply nested; save it as one dense NumPy array.`,
    );
  }

  private spend(count: number): number {
    if (!((this.numbersLeft -= count) >= 0)) throw this.tooLarge();
    return count;
  }

  private shape(value: Pickled | undefined): number[] {
    const isSize = (size: Pickled): size is number => Number.isInteger(size) && Number(size) >= 0;
    if (Array.isArray(value) && value.length <= MAX_DEPTH && value.every(isSize)) return value;
    throw this.damaged();
  }

  private dense(data: Pickled, dtype: Pickled, sizes: Pickled, fortran: boolean): NumberArray {
    const bytes = bytesOf(data);
    if (!(bytes && dtype instanceof PyObject && Array.isArray(dtype.state))) throw this.damaged();
    const [type = '', order = ''] = [wordOf(dtype.args[0]), wordOf(dtype.state[1])];
    if (!/^\w+$/.test(type)) throw this.damaged();
    const shape = this.shape(sizes);
    this.spend(Math.max(countOf(shape), bytes.length / 8));
    const array = decodeArray(bytes, { order, type, shape, fortran }, this.name);
    if (array.values.length * Number(type.slice(1)) !== bytes.length) throw this.damaged();
    return array;
  }

  /** Protocol 5 keeps the bytes as they lay in memory, and says in which order to read the axes. */
  private buffered([data, dtype, shape, order, axisOrder]: Pickled[]): NumberArray {
    const array = this.dense(data, dtype, shape, wordOf(order) === 'F');
    if (!axisOrder) return array;
    const axes = this.shape(axisOrder);
    if (axes.toSorted((a, b) => a - b).join() !== [...array.shape.keys()].join())
      throw this.damaged();
    return transpose(array, axes);
  }

  private stack(items: NumberArray[]): NumberArray {
    const inner = items[0]?.shape ?? [];
    if (items.some(({ shape }) => shape.join() !== inner.join())) throw this.damaged();
    const shape = [items.length, ...inner];
    const values = new Float32Array(this.spend(countOf(shape)));
    items.forEach((item, i) => values.set(item.values, i * item.values.length));
    return { shape, values };
  }

  private select(source: NumberArray, indices: NumberArray, sizes?: Pickled): NumberArray {
    const shape = sizes ? this.shape(sizes) : [indices.values.length];
    // Indices are held as float32, which counts no further.
    if (source.values.length > 2 ** 24) throw this.tooLarge();
    const isInside = (index: number): boolean => source.values[index] !== undefined;
    if (countOf(shape) !== indices.values.length || !indices.values.every(isInside))
      throw this.damaged();
    return { shape, values: indices.values.map((index) => source.values[index]) };
  }

  /** For each value, its row or column, from where each row or column starts. */
  private expand(starts: Float32Array, values: Float32Array): Float32Array {
    let line = 0;
    return values.map((_, i) => {
      while (starts[line + 1] <= i) line++;
      return line;
    });
  }

  private scatter(
    shape: number[],
    rows: Float32Array,
    columns: Float32Array,
    entries: Float32Array,
  ): NumberArray {
    if (shape.length !== 2) throw this.damaged();
    const values = new Float32Array(this.spend(countOf(shape)));
    entries.forEach((entry, i) => {
      const at = rows[i] * shape[1] + columns[i];
      if (!(columns[i] >= 0 && columns[i] < shape[1]) || values[at] === undefined)
        throw this.damaged();
      values[at] += entry;
    });
    return { shape, values };
  }
}

const countOf = (shape: number[]): number => shape.reduce((product, size) => product * size, 1);
