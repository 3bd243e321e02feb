import { open, stat } from 'node:fs/promises';
import type { ByteSource } from '../files/source.js';

/** Node aborts on a single read of 2 GiB. */
const MAX_READ_BYTES = 2 ** 30;

async function readRange(path: string, start: number, end: number): Promise<ArrayBuffer> {
  const bytes = new Uint8Array(Math.max(0, end - start));
  const file = await open(path);
  try {
    for (let done = 0; done < bytes.length;) {
      const length = Math.min(bytes.length - done, MAX_READ_BYTES);
      const { bytesRead } = await file.read(bytes, done, length, start + done);
      if (bytesRead === 0)
        throw new Error(`${path} became shorter while it was read: let its writer finish first.`);
      done += bytesRead;
    }
    return bytes.buffer;
  } finally {
    await file.close();
  }
}

/**
 * A file of any size, which `fs.openAsBlob` cannot give past 4 GiB. It is open only during a read,
 * so there is nothing to close.
 */
export async function openFile(path: string): Promise<ByteSource> {
  const status = await stat(path);
  if (!status.isFile()) throw new Error(`${path} is not a file: name one.`);
  const { size } = status;
  return {
    size,
    slice: (start, end) => ({ arrayBuffer: () => readRange(path, start, Math.min(end, size)) }),
  };
}
