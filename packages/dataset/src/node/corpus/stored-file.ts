// A file that may lie inside an archive, and is read where it lies.
import { open, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { decodeText } from '@dyad/audio';
import type { ByteFile } from '@dyad/audio/decode';

/** Seamless's longest recording, 76 minutes, has some 0.7 GB of arrays. */
const MAX_WHOLE_BYTES = 2 ** 31 - 1;
const MAX_TEXT_BYTES = 2 ** 27;

export class StoredFile implements ByteFile {
  constructor(
    /** Of the file on disk, which is the archive if there is a `member`. */
    readonly path: string,
    readonly size: number,
    readonly member?: { name: string; start: number },
  ) {}

  get name(): string {
    return basename(this.member?.name ?? this.path);
  }

  /** For messages: an archive counts as a folder. */
  get place(): string {
    return join(this.path, this.member?.name ?? '');
  }

  /** Each read opens the file anew, so a corpus holds nothing that must be closed. */
  async read(start: number, length: number): Promise<Buffer> {
    const bytes = Buffer.alloc(Math.max(0, Math.min(length, this.size - start)));
    const handle = await open(this.path);
    try {
      const position = (this.member?.start ?? 0) + start;
      for (let done = 0; done < bytes.length;) {
        const { bytesRead } = await handle.read(bytes, done, bytes.length - done, position + done);
        if (bytesRead === 0) return bytes.subarray(0, done);
        done += bytesRead;
      }
      return bytes;
    } finally {
      await handle.close();
    }
  }

  async bytes(limit = MAX_WHOLE_BYTES): Promise<Buffer> {
    if (this.size <= limit) return this.read(0, this.size);
    throw new Error(
      `The file is larger than ${Math.round(limit / 2 ** 20)} MB, which none of its kind is; download it again.`,
    );
  }

  async text(): Promise<string> {
    return decodeText(await this.bytes(MAX_TEXT_BYTES));
  }
}

export async function readText(path: string): Promise<string> {
  return new StoredFile(path, (await stat(path)).size).text();
}
