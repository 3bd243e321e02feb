import { type UnzipFileInfo, unzipSync, zipSync } from 'fflate';
import { JOINT_COUNT } from '../joints.js';
import { MAX_FRAMES } from './limits.js';
import { type NumberArray, readNpy, readNpyText } from './npy.js';

const MAX_MEMBER_BYTES = (MAX_FRAMES + 1) * JOINT_COUNT * 3 * 8;
/** Deflate shrinks nothing further than this. */
const MAX_RATIO = 1032;
/** The least that a member takes in a zip file's directory. */
const ENTRY_BYTES = 46;

const MAX_LISTED = 12;

/** For messages. */
export const listKeys = (keys: string[]): string =>
  keys
    .slice(0, MAX_LISTED)
    .map((key) => JSON.stringify(key))
    .join(', ') + (keys.length > MAX_LISTED ? ' and more' : '');

/** An `.npz` file. Only the members that are asked for are unpacked, since the rest may be pickles. */
export class NpzArchive {
  /** Of each member, unpacked. */
  private readonly sizes = new Map<string, number>();

  constructor(private readonly bytes: Uint8Array) {
    let entries = 0;
    this.unzip(({ name, originalSize }) => {
      if (++entries * ENTRY_BYTES > bytes.length || originalSize > MAX_RATIO * bytes.length)
        throw new Error('The directory lists more than the file can hold.');
      this.sizes.set(name, originalSize);
      return false;
    });
  }

  get keys(): string[] {
    return [...this.sizes.keys()].flatMap((name) => /^(.+)\.npy$/.exec(name)?.[1] ?? []);
  }

  has(key: string): boolean {
    return this.sizes.has(`${key}.npy`);
  }

  numbers(key: string): NumberArray {
    return readNpy(this.member(key), key);
  }

  /** Nothing if the member is absent, or is no string. */
  text(key: string): string | undefined {
    return this.has(key) ? readNpyText(this.member(key), key) : undefined;
  }

  private member(key: string): Uint8Array {
    const size = this.sizes.get(`${key}.npy`);
    if (size === undefined) {
      throw new Error(
        `The file has no "${key}" among its arrays (${listKeys(this.keys)}); add it, or save it under that name.`,
      );
    }
    if (size > MAX_MEMBER_BYTES) {
      throw new Error(
        `The array "${key}" is too large; split the motion into files of at most ${MAX_FRAMES} frames.`,
      );
    }
    let found = 0;
    const isFirstMatch = ({ name, originalSize }: UnzipFileInfo): boolean =>
      name === `${key}.npy` && originalSize === size && found++ === 0;
    return this.unzip(isFirstMatch)[`${key}.npy`];
  }

  private unzip(filter: (file: UnzipFileInfo) => boolean): Record<string, Uint8Array> {
    try {
      return unzipSync(this.bytes, { filter });
    } catch (cause) {
      throw new Error(
        'This is not an .npz file, or it is cut short; save it again with numpy.savez.',
        { cause },
      );
    }
  }
}

/** Packs `.npy` members by key. Equal members give equal bytes. */
export function packNpz(members: Record<string, Uint8Array | undefined>): Uint8Array {
  const files = Object.entries(members).flatMap(([key, npy]) => (npy ? [[`${key}.npy`, npy]] : []));
  return zipSync(Object.fromEntries(files), { level: 0, mtime: new Date(2000, 0, 1) });
}
