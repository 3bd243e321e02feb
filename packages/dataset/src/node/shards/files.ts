// Files that several machines share, and that must outlive a process killed at any moment.
import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** What a killed `writeWhole` leaves behind starts with this. */
export const PARTIAL = '.partial-';

async function ifThere<Value>(work: Promise<Value>): Promise<Value | undefined> {
  try {
    return await work;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export const listIfThere = async (folder: string): Promise<string[]> =>
  (await ifThere(readdir(folder))) ?? [];

export const sizeIfThere = async (path: string): Promise<number | undefined> =>
  (await ifThere(stat(path)))?.size;

/** Undefined if the file is not there, and null if it is not JSON. */
export async function readJsonIfThere(path: string): Promise<unknown> {
  const bytes = await ifThere(readFile(path));
  try {
    return bytes && JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return null;
  }
}

/** A reader finds the old file or the new one, never a part. One that is the same is not touched. */
export async function writeWhole(path: string, content: Uint8Array | string): Promise<void> {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  // Another process that writes the same file may sweep this one's partial file away.
  while (!(await ifThere(readFile(path)))?.equals(bytes)) {
    await mkdir(dirname(path), { recursive: true });
    const partial = join(dirname(path), PARTIAL + randomUUID());
    try {
      await writeFile(partial, bytes, { flush: true });
      if (await ifThere(rename(partial, path).then(() => true))) return;
    } finally {
      await rm(partial, { force: true });
    }
  }
}

/** A file that is ready to take its place, and has not yet. */
export interface Staged {
  size: number;
  sha256: string;
  commit(): Promise<void>;
}

/** Gives `use` the file that `content` makes at `path`. Unless `use` commits it, nothing is changed. */
export async function staging<Result>(
  path: string,
  content: Uint8Array | AsyncIterable<Uint8Array>,
  use: (staged: Staged) => Promise<Result>,
): Promise<Result> {
  const hash = createHash('sha256');
  if (content instanceof Uint8Array) {
    const commit = (): Promise<void> => writeWhole(path, content);
    return use({ size: content.length, sha256: hash.update(content).digest('hex'), commit });
  }
  let size = 0;
  async function* counted(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      hash.update(chunk);
      size += chunk.length;
      yield chunk;
    }
  }
  await mkdir(dirname(path), { recursive: true });
  const partial = join(dirname(path), PARTIAL + randomUUID());
  try {
    await writeFile(partial, counted(content), { flush: true });
    return await use({ size, sha256: hash.digest('hex'), commit: () => rename(partial, path) });
  } finally {
    await rm(partial, { force: true });
  }
}
