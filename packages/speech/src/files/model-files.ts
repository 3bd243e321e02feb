import type { ByteSource } from '@dyad/core-tensor';

/** A model's files by name, wherever they are kept. Only those that are read are downloaded. */
export interface ModelFiles {
  /** The folder, hub id or address, for messages. */
  readonly origin: string;
  has(name: string): Promise<boolean>;
  /** Throws, in one line that names the origin, if there is no such file. */
  open(name: string): Promise<ByteSource>;
}

/** Bytes of one file that are at hand, those of an earlier attempt included. */
export interface DownloadProgress {
  name: string;
  loaded: number;
  total: number;
}

export interface DownloadOptions {
  /** For a gated or private repository. It goes to the hub, and to no other host. */
  token?: string;
  /** The hub's address, or a mirror's. */
  endpoint?: string;
  onProgress?: (progress: DownloadProgress) => void;
  signal?: AbortSignal;
  /** How often a request that failed is tried again; 4 by default. */
  retries?: number;
}

/** `ModelFiles` from a function that gives a file, or nothing if there is none. */
export function modelFiles(
  origin: string,
  find: (name: string) => Promise<ByteSource | undefined>,
): ModelFiles {
  return {
    origin,
    has: async (name) => (await find(name)) !== undefined,
    async open(name) {
      const source = await find(name);
      if (source) return source;
      throw new Error(`${origin} has no ${name}; check that it is the right model, and complete.`);
    },
  };
}

/** A file whose ranges `read` gives. As with a `Blob`, a range stops at the end. */
export function sourceOf(
  size: number,
  read: (start: number, end: number) => Promise<ArrayBuffer>,
): ByteSource {
  return {
    size,
    slice: (start, end) => ({
      arrayBuffer: () => read(Math.min(start, size), Math.min(end, size)),
    }),
  };
}

/** Files that are already at hand: picked or dropped in a page, or bytes by name. */
export function filesOf(
  files: Iterable<File> | Record<string, Blob | Uint8Array>,
  origin = 'The choice of files',
): ModelFiles {
  const byName = new Map<string, Blob | Uint8Array>(
    Symbol.iterator in files
      ? // A picked folder's own name begins the path of each of its files.
        Array.from(files, (file) => [
          file.webkitRelativePath?.replace(/^[^/]*\//, '') || file.name,
          file,
        ])
      : Object.entries(files),
  );
  return modelFiles(origin, async (name) => {
    const file = byName.get(name);
    return file instanceof Uint8Array ? new Blob([file as Uint8Array<ArrayBuffer>]) : file;
  });
}
