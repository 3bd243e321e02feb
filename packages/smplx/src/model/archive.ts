// A file of named arrays, whether NumPy's `.npz` or a pickled dictionary.
import { readPickle } from '@dyad/pickle';
import { strFromU8 } from 'fflate';
import type { NumberArray } from '../files/npy.js';
import { NpzArchive } from '../files/npz-archive.js';
import { ARRAY_CLASSES, toArray } from './pickled-arrays.js';

/** Decodes one array, and so never trips over the others, which may be anything. */
export type Archive = (name: string) => NumberArray | undefined;

/** A protocol's number, or else the start of a dictionary or of an object. */
const PICKLE_START = /^(\x80|\(d|\}|c(copy_?reg|collections))/;

export function openArchive(bytes: Uint8Array): Archive {
  const start = strFromU8(bytes.subarray(0, 32), true);
  if (start.startsWith('PK')) {
    const npz = new NpzArchive(bytes);
    return (name) => (npz.has(name) ? npz.numbers(name) : undefined);
  }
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
    return value === null ? undefined : toArray(value, name, bytes.length);
  };
}
