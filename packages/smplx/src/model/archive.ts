// A file of named arrays, whether NumPy's `.npz` or a pickled dictionary.
import { strFromU8, unzipSync } from 'fflate';
import { readNpy, type NumberArray } from '../files/npy.js';
import { readPickle } from './pickle.js';
import { ARRAY_CLASSES, toArray } from './pickled-arrays.js';

/** Decodes one array, and so never trips over the others, which may be anything. */
export type Archive = (name: string) => NumberArray | undefined;

/** Four times SMPL-X's largest array. */
const MAX_MEMBER_BYTES = 2 ** 29;
/** Deflate shrinks nothing further than this. */
const MAX_RATIO = 1032;
/** A protocol's number, or else the start of a dictionary or of an object. */
const PICKLE_START = /^(\x80|\(d|\}|c(copy_?reg|collections))/;

export function openArchive(bytes: Uint8Array): Archive {
  const start = strFromU8(bytes.subarray(0, 32), true);
  if (start.startsWith('PK')) return (name) => readMember(bytes, name);
  if (start.startsWith('version https://git-lfs'))
    throw new Error('This is a Git LFS pointer, not the file itself; run "git lfs pull".');
  const root = PICKLE_START.test(start) ? readPickle(bytes, ARRAY_CLASSES) : undefined;
  if (!(root instanceof Map)) {
    throw new Error(
      'This is neither an .npz file nor a pickled dictionary; unpack the download, and give the .npz or .pkl in it.',
    );
  }
  return (name) => {
    const value = root.get(name) ?? null;
    return value === null ? undefined : toArray(value, name);
  };
}

function readMember(bytes: Uint8Array, name: string): NumberArray | undefined {
  let [found, size] = [0, 0];
  let member: Uint8Array | undefined;
  try {
    [member] = Object.values(
      unzipSync(bytes, {
        filter(file) {
          if (file.name !== `${name}.npy` || found++) return false;
          size = file.originalSize;
          if (size > MAX_RATIO * bytes.length) throw new Error('A member claims an untrue size.');
          return size <= MAX_MEMBER_BYTES;
        },
      }),
    );
  } catch (cause) {
    throw new Error('The .npz file is damaged or cut short; download or save it again.', { cause });
  }
  if (size > MAX_MEMBER_BYTES)
    throw new Error(`The array "${name}" takes over 512 MB; save it as float32, or cut it down.`);
  return member && readNpy(member, name);
}
