// One file of a hub, downloaded so that it appears only when it is whole and right.
import { createHash } from 'node:crypto';
import { constants, createReadStream, existsSync } from 'node:fs';
import { open, rename, rm, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { ReadableStream as WebStream } from 'node:stream/web';
import { setTimeout as sleep } from 'node:timers/promises';
import { interrupted, Interruption, retrying } from '../files/hub.js';
import type { DownloadOptions } from '../files/model-files.js';

export interface HubFile {
  name: string;
  /** The name with its repository, for messages. */
  label: string;
  size: number;
  /** The SHA-256 of a large file, and git's hash of a small one. */
  etag: string;
  /** Asks for bytes `start` to `end`, the latter excluded. The answer may be the whole file. */
  get(start: number, end: number): Promise<Response>;
}

const LOCK_POLL_MS = 250;

/** Of several processes that want one file, as the ranks of a job do, one downloads and the rest wait. */
export async function download(
  file: HubFile,
  path: string,
  options: DownloadOptions,
): Promise<void> {
  // It listens for the signals that end a process, which only one that downloads needs.
  const { lock } = await import('proper-lockfile');
  while (!existsSync(path)) {
    // Two writers would put the same bytes at the same places, so a lost lock does no harm.
    const release = await lock(path, { realpath: false, onCompromised: () => {} }).catch(
      (error: NodeJS.ErrnoException) => (error.code === 'ELOCKED' ? null : Promise.reject(error)),
    );
    if (!release) await sleep(LOCK_POLL_MS, undefined, { signal: options.signal });
    else await complete(file, path, options).finally(() => release().catch(() => {}));
  }
}

async function complete(file: HubFile, path: string, options: DownloadOptions): Promise<void> {
  if (existsSync(path)) return;
  const { name, label, size } = file;
  const partial = `${path}.partial`;
  const handle = await open(partial, constants.O_WRONLY | constants.O_CREAT);
  let loaded = (await handle.stat()).size;
  const fetchRest = async (): Promise<void> => {
    const response = await file.get(loaded, size);
    if (response.status === 200) loaded = 0;
    for await (const chunk of chunksOf(response, options.signal)) {
      if (loaded + chunk.length > size) throw new Error(damaged(label));
      for (let at = 0; at < chunk.length;)
        at += (await handle.write(chunk, at, chunk.length - at, loaded + at)).bytesWritten;
      loaded += chunk.length;
      options.onProgress?.({ name, loaded, total: size });
    }
    if (loaded < size) throw new Interruption('the answer ended early');
  };
  try {
    await checkRoom(dirname(path), size - loaded, label);
    if (loaded < size) await retrying(label, options, fetchRest, () => loaded);
    await handle.sync();
  } finally {
    await handle.close();
  }
  if (await isIntact(partial, file)) return rename(partial, path);
  await rm(partial);
  throw new Error(damaged(label));
}

const damaged = (label: string): string =>
  `${label} came damaged: it is not what the hub lists. Try again.`;

async function* chunksOf({ body }: Response, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  try {
    if (body) yield* body as WebStream<Uint8Array>;
  } catch (error) {
    interrupted(signal)(error);
  }
}

async function checkRoom(folder: string, bytes: number, label: string): Promise<void> {
  const { bavail, bsize, blocks } = await statfs(folder);
  // Some network file systems report no sizes at all.
  if (blocks === 0 || bytes <= bavail * bsize) return;
  const [needed, free] = [bytes, bavail * bsize].map((count) => (count / 1e9).toFixed(1));
  throw new Error(
    `${label} needs ${needed} GB, and ${folder} has ${free} GB free; make room, or set HF_HOME to another disk.`,
  );
}

async function isIntact(path: string, { etag, size }: HubFile): Promise<boolean> {
  // A mirror may have tags of its own, which leaves the size to go by.
  if (!/^([\da-f]{40}|[\da-f]{64})$/.test(etag)) return true;
  const hash =
    etag.length === 64 ? createHash('sha256') : createHash('sha1').update(`blob ${size}\0`);
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 22 })) hash.update(chunk);
  return hash.digest('hex') === etag;
}
