// What `torch.save` writes of a dictionary of tensors: a zip of one pickle and each tensor's bytes.
import { PERSISTENT, PyName, PyObject, readPickle, type Pickled } from '@dyad/pickle';
import { unzipSync } from 'fflate';

export interface TorchTensor {
  shape: number[];
  values: Float32Array;
}

const ALLOWED = /^torch\.(_utils\._rebuild_tensor_v2|\w+Storage)$/;
const MAX_ENTRIES = 1000;

const damaged = (cause?: unknown): Error =>
  new Error('This is not a whole file from torch.save; download or save it again.', { cause });

function half(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

function decode(type: string, { buffer }: Uint8Array<ArrayBuffer>): Float32Array {
  if (type === 'torch.FloatStorage') return new Float32Array(buffer);
  if (type === 'torch.HalfStorage') return Float32Array.from(new Uint16Array(buffer), half);
  if (type === 'torch.LongStorage') return Float32Array.from(new BigInt64Array(buffer), Number);
  if (type === 'torch.BFloat16Storage')
    return new Float32Array(Uint32Array.from(new Uint16Array(buffer), (bits) => bits << 16).buffer);
  throw new Error(`A ${type} is not read.`);
}

/** The entries, without the folder that they all lie in. None is compressed, so all fit in the file. */
function unzip(bytes: Uint8Array): Map<string, Uint8Array> {
  let [count, size] = [0, 0];
  try {
    const entries = unzipSync(bytes, {
      filter(entry) {
        if (entry.compression || ++count > MAX_ENTRIES || (size += entry.size) > bytes.length)
          throw new Error('The archive holds more than its size allows.');
        return true;
      },
    });
    return new Map(
      Object.entries(entries).map(([path, data]) => [path.replace(/^.*?\//, ''), data]),
    );
  } catch (cause) {
    throw damaged(cause);
  }
}

const isCounts = (value: Pickled | undefined): value is number[] =>
  Array.isArray(value) && value.every((item) => Number.isSafeInteger(item) && Number(item) >= 0);

/** Gives a function that decodes one tensor by its key, or gives nothing if there is none. */
export function openTorchFile(bytes: Uint8Array): (key: string) => TorchTensor | undefined {
  const entries = unzip(bytes);
  const pickle = entries.get('data.pkl');
  if (!pickle) throw damaged();
  const root = readPickle(pickle, ALLOWED, 'save only tensors in it');

  function storageOf(reference: Pickled): Float32Array {
    const id = reference instanceof PyObject && reference.name === PERSISTENT && reference.args[0];
    const [, type, key] = Array.isArray(id) ? id : [];
    const data = typeof key === 'string' && entries.get(`data/${key}`);
    if (!(type instanceof PyName && data)) throw damaged();
    try {
      return decode(type.name, new Uint8Array(data));
    } catch (cause) {
      throw damaged(cause);
    }
  }

  return (key) => {
    const tensor = root instanceof Map ? root.get(key) : undefined;
    if (!(tensor instanceof PyObject)) return undefined;
    const [reference, offset, shape, strides] = tensor.args;
    const storage = storageOf(reference);
    if (!isCounts(shape) || !isCounts(strides) || typeof offset !== 'number') throw damaged();
    const size = shape.reduce((product, length) => product * length, 1);
    if (!(size <= storage.length) || shape.length > 8) throw damaged();
    // A tensor may be any view of its storage.
    const values = new Float32Array(size).map((_, rest) => {
      let at = offset;
      for (let axis = shape.length - 1; axis >= 0; rest = Math.floor(rest / shape[axis--]))
        at += (rest % shape[axis]) * strides[axis];
      if (storage[at] === undefined) throw damaged();
      return storage[at];
    });
    return { shape, values };
  };
}
