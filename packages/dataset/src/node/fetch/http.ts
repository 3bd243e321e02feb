// Downloads that go on where they stopped, and that tell an absent file from a failure.
import { createWriteStream } from 'node:fs';
import { readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ReadableStream as WebStream } from 'node:stream/web';
import { setTimeout as sleep } from 'node:timers/promises';

export interface HttpOptions {
  /** How often a request is tried again; 5 by default. */
  retries?: number;
  /** Seconds before the first retry, doubling with each; 1 by default. */
  backOff?: number;
}

/** The server or the network failed. A fault of the disk is no such error, and is not retried. */
export class DownloadError extends Error {
  constructor(
    message: string,
    /** The least seconds to wait before trying again, if that may help. */
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}

const MAX_WAIT_SECONDS = 300;

export const sizeOf = (path: string): Promise<number | undefined> =>
  stat(path).then(
    ({ size }) => size,
    () => undefined,
  );

export class Http {
  constructor(private readonly options: HttpOptions) {}

  /** A file's size and first bytes, or nothing if the server has no such file. */
  peek(url: string, length: number): Promise<{ size: number; head: Buffer } | undefined> {
    return this.retrying(url, async () => {
      const response = await request(url, { range: `bytes=0-${length - 1}` });
      if (!response) return undefined;
      if (response.status === 416) return { size: 0, head: Buffer.alloc(0) };
      let head = Buffer.alloc(0);
      for await (const chunk of bodyOf(response)) {
        head = Buffer.concat([head, chunk]);
        // A server that ignores the range sends everything.
        if (response.status === 200 && head.length >= length) break;
      }
      return { size: fullSize(response) ?? head.length, head };
    });
  }

  /** Saves a file as `path`, which appears only when whole. False if the server has no such file. */
  async download(url: string, path: string, onBytes?: (count: number) => void): Promise<boolean> {
    if ((await sizeOf(path)) !== undefined) return true;
    const [part, version] = [`${path}.part`, `${path}.version`];
    return this.retrying(url, async () => {
      // The server sends the rest only if its file is still the one that was begun.
      const begun = await readFile(version, 'utf8').catch(() => '');
      const have = (begun && (await sizeOf(part))) || 0;
      const response = await request(
        url,
        have ? { range: `bytes=${have}-`, 'if-range': begun } : {},
      );
      if (!response) return false;

      if (response.status === 200) {
        await rm(part, { force: true });
        const { headers } = response;
        await writeFile(version, headers.get('etag') ?? headers.get('last-modified') ?? '');
      }
      if (response.status !== 416)
        await pipeline(bodyOf(response, onBytes), createWriteStream(part, { flags: 'a' }));
      const size = await sizeOf(part);
      const expected = fullSize(response) ?? (response.status === 200 ? size : NaN);
      if (size !== expected) {
        await rm(part, { force: true });
        throw new DownloadError(`It came with ${size} bytes in place of ${expected}`, 0);
      }
      await rename(part, path);
      await rm(version);
      return true;
    });
  }

  private async retrying<T>(url: string, attempt: () => Promise<T>): Promise<T> {
    const { retries = 5, backOff = 1 } = this.options;
    for (let tried = 0; ; tried++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof DownloadError)) throw error;
        if (error.retryAfter === undefined || tried >= retries)
          throw new DownloadError(`${url}: ${error.message}; run the same command again to go on.`);
        // The jitter keeps requests that failed together from coming back together.
        const wait = Math.max(error.retryAfter, backOff * 2 ** tried * (1 + Math.random() / 2));
        await sleep(1000 * Math.min(wait, MAX_WAIT_SECONDS));
      }
    }
  }
}

async function request(
  url: string,
  headers: Record<string, string>,
): Promise<Response | undefined> {
  // Offsets into a compressed answer would not be offsets into the file.
  const response = await fetch(url, {
    headers: { ...headers, 'accept-encoding': 'identity' },
  }).catch((error: unknown) => Promise.reject(networkError(error)));
  const { status } = response;
  if (status === 200 || status === 206) return response;
  await response.body?.cancel();
  if (status === 416) return response;
  // A bucket that may not be listed says 403 of a file that it does not have.
  if (status === 403 || status === 404) return undefined;
  const mayPass = status === 408 || status === 429 || status >= 500;
  const retryAfter = Number(response.headers.get('retry-after')) || 0;
  throw new DownloadError(`The server answered ${status}`, mayPass ? retryAfter : undefined);
}

async function* bodyOf(
  { body }: Response,
  onBytes?: (count: number) => void,
): AsyncGenerator<Uint8Array> {
  try {
    for await (const chunk of body ? Readable.fromWeb(body as WebStream) : []) {
      onBytes?.(chunk.length);
      yield chunk;
    }
  } catch (error) {
    throw networkError(error);
  }
}

function networkError(error: unknown): DownloadError {
  const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException };
  return new DownloadError(
    `The connection failed (${cause?.message || cause?.code || message})`,
    0,
  );
}

function fullSize({ status, headers }: Response): number | undefined {
  const size =
    status === 200 ? headers.get('content-length') : headers.get('content-range')?.split('/')[1];
  return size && !headers.has('content-encoding') ? Number(size) : undefined;
}
