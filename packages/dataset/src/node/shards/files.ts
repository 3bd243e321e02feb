// Files that several machines share, and that must outlive a process killed at any moment.
import { randomUUID } from 'node:crypto';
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
