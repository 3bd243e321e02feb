/** A file's bytes, wherever they are kept. */
export interface ByteFile {
  size: number;
  /** Gives fewer than `length` bytes only at the end of the file. */
  read(start: number, length: number): Promise<Uint8Array>;
}

export function toByteFile(data: Uint8Array | ArrayBuffer | Blob | ByteFile): ByteFile {
  if ('read' in data) return data;
  if (data instanceof Blob) {
    return {
      size: data.size,
      read: async (start, length) =>
        new Uint8Array(await data.slice(start, start + length).arrayBuffer()),
    };
  }
  const bytes = ArrayBuffer.isView(data) ? data : new Uint8Array(data);
  return {
    size: bytes.length,
    read: (start, length) => Promise.resolve(bytes.subarray(start, start + length)),
  };
}

/** How much of a file is held at once. */
export const READ_BYTES = 2 ** 18;

/** The bytes from `start` to `end`, a piece at a time. */
export async function* pieces(
  file: ByteFile,
  start: number,
  end = file.size,
): AsyncGenerator<Uint8Array> {
  for (let at = start; at < end; at += READ_BYTES) {
    yield await file.read(at, Math.min(READ_BYTES, end - at));
  }
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Whether the bytes at `offset` spell a format's tag. */
export function hasTag(bytes: Uint8Array, offset: number, tag: string): boolean {
  return [...tag].every((letter, i) => bytes[offset + i] === letter.charCodeAt(0));
}
