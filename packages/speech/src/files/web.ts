// A model's files in a page or a worker. They are fetched piece by piece as they are read, and each
// piece is an entry of the browser's cache: whole or absent, so a visit goes on where the last stopped.
import type { ByteSource } from '@dyad/core-tensor';
import { fileUrl, interrupted, Interruption, Repository, request, retrying } from './hub.js';
import { modelFiles, sourceOf, type DownloadOptions, type ModelFiles } from './model-files.js';

/** `caches.delete(MODEL_CACHE)` frees all that has been downloaded. */
export const MODEL_CACHE = 'dyad-models';

const PIECE_BYTES = 2 ** 24;
/** Fetched ahead of a reader that goes from one piece into the next. */
const PIECES_AHEAD = 2;
const PIECES_IN_MEMORY = PIECES_AHEAD + 2;

/** A file as its server describes it. `version` changes when its contents do. */
interface Edition {
  size: number;
  version: string;
}

/** From a hub id (`owner/name`, or `owner/name@revision`), or the address of a folder. */
export function fetchModel(from: string | URL, options: DownloadOptions = {}): ModelFiles {
  const repository = typeof from === 'string' ? Repository.named(from, options) : undefined;
  const folder =
    repository?.folderAt(repository.revision) ??
    new URL(String(from).replace(/\/?$/, '/'), globalThis.location?.href).href;
  const found = new Map<string, ByteSource | undefined>();
  return modelFiles(String(from), async (name) => {
    if (!found.has(name)) {
      const file = { name, url: fileUrl(folder, name), label: `${name} of ${String(from)}` };
      found.set(name, await new RemoteFile(file, await openCache(), repository, options).open());
    }
    return found.get(name);
  });
}

/** A page that is not served securely, and some private windows, have none. They download every time. */
const openCache = async (): Promise<Cache | undefined> =>
  globalThis.caches?.open(MODEL_CACHE).catch(() => undefined);

class RemoteFile {
  private readonly recent = new Map<number, Promise<Blob>>();
  private readonly counted = new Set<number>();
  private loaded = 0;
  /** From a server that ignores ranges. Browsers keep a large blob on disk. */
  private whole?: Promise<Blob>;

  constructor(
    private readonly file: { name: string; url: string; label: string },
    private readonly cache: Cache | undefined,
    private readonly repository: Repository | undefined,
    private readonly options: DownloadOptions,
  ) {}

  async open(): Promise<ByteSource | undefined> {
    const edition = await this.edition();
    if (!edition) return undefined;
    let previous = NaN;
    return sourceOf(edition.size, async (start, end) => {
      const bytes = new Uint8Array(end - start);
      for (let at = start; at < end;) {
        const index = Math.floor(at / PIECE_BYTES);
        const piece = this.piece(index, edition);
        if (index === previous + 1) this.fetchAhead(index, edition);
        previous = index;
        const part = (await piece).slice(at % PIECE_BYTES, end - index * PIECE_BYTES);
        bytes.set(new Uint8Array(await part.arrayBuffer()), at - start);
        at = (index + 1) * PIECE_BYTES;
      }
      return bytes.buffer;
    });
  }

  /** What the server has now or, without a network, what it had. */
  private async edition(): Promise<Edition | null> {
    const { url, label } = this.file;
    const known = (await (await this.cache?.match(url))?.json()) as Edition | null | undefined;
    const options = known === undefined ? this.options : { ...this.options, retries: 0 };
    const edition = await retrying(label, options, () => this.describe()).catch(
      (error: unknown) => {
        if (known === undefined || !(error instanceof Interruption)) throw error;
        return known;
      },
    );
    if (known && known.version !== edition?.version)
      await this.cache?.delete(url, { ignoreSearch: true });
    await this.keep(url, Response.json(edition));
    return edition;
  }

  /** With a range, the browser asks for no compression, which would give another length than the file's. */
  private async describe(): Promise<Edition | null> {
    const response = await this.ask('bytes=0-');
    const { status, headers } = response;
    // A site that is one page answers every address with that page.
    const isAbsent = status === 404 || headers.get('content-type')?.startsWith('text/html');
    const version = versionOf(response);
    const length = status === 416 ? '0' : headers.get('content-length');
    if (isAbsent || (length && !headers.has('content-encoding'))) {
      await response.body?.cancel();
      return isAbsent ? null : { size: Number(length), version };
    }
    const whole = await response.blob().catch(interrupted(this.options.signal));
    this.whole = Promise.resolve(whole);
    return { size: whole.size, version };
  }

  private piece(index: number, edition: Edition): Promise<Blob> {
    const piece = this.recent.get(index) ?? this.load(index, edition);
    this.recent.delete(index);
    this.recent.set(index, piece);
    piece.catch(() => this.recent.delete(index));
    for (const old of [...this.recent.keys()].slice(0, -PIECES_IN_MEMORY)) this.recent.delete(old);
    return piece;
  }

  private fetchAhead(index: number, edition: Edition): void {
    const last = Math.min(index + PIECES_AHEAD, Math.ceil(edition.size / PIECE_BYTES) - 1);
    for (let next = index + 1; next <= last; next++) void this.piece(next, edition);
  }

  private async load(index: number, edition: Edition): Promise<Blob> {
    const { name, url, label } = this.file;
    const { size, version } = edition;
    const key = `${url}?${new URLSearchParams({ version, size: `${size}`, piece: `${index}` })}`;
    let piece = await (await this.cache?.match(key))?.blob();
    if (!piece) {
      const start = index * PIECE_BYTES;
      const end = Math.min(size, start + PIECE_BYTES);
      piece = await retrying(label, this.options, () => this.download(start, end, edition));
      // Without a version, a change of the file would go unnoticed.
      if (version) await this.keep(key, new Response(piece));
    }
    if (!this.counted.has(index)) this.loaded += piece.size;
    this.counted.add(index);
    this.options.onProgress?.({ name, loaded: this.loaded, total: size });
    return piece;
  }

  private async download(start: number, end: number, { size, version }: Edition): Promise<Blob> {
    const failed = interrupted(this.options.signal);
    const cut = async (whole: Promise<Blob>): Promise<Blob> => {
      this.whole = whole;
      const blob = await whole.catch((error: unknown) => {
        this.whole = undefined;
        return failed(error);
      });
      if (blob.size === size) return blob.slice(start, end);
      throw this.changed();
    };
    if (this.whole) return cut(this.whole);

    const response = await this.ask(`bytes=${start}-${end - 1}`);
    if (!response.ok || versionOf(response) !== version) throw this.changed();
    if (response.status === 200) {
      // Pieces that were asked for together need the whole only once.
      if (this.whole) await response.body?.cancel();
      return cut(this.whole ?? response.blob());
    }
    const piece = await response.blob().catch(failed);
    if (piece.size !== end - start) throw new Interruption('a piece came with the wrong size');
    return piece;
  }

  private async ask(range: string): Promise<Response> {
    const { url, label } = this.file;
    const response = await request(url, {
      headers: { range, ...this.repository?.headersFor(url) },
      cache: 'no-store',
      signal: this.options.signal,
    });
    const refusal = this.repository?.refusal(response, 'pass a `token` of yours');
    if (refusal) throw refusal;
    if (response.ok || [404, 416].includes(response.status)) return response;
    throw new Error(`${label}: the server answered ${response.status}; check the address.`);
  }

  /** A browser that has no room left still loads the model, and downloads the rest again next time. */
  private async keep(key: string, response: Response): Promise<void> {
    await this.cache?.put(key, response).catch(() => undefined);
  }

  private changed(): Error {
    return new Error(`${this.file.label} changed on the server while it was read; load it again.`);
  }
}

/** A server that compresses one answer and not another marks only the first's tag as weak. */
const versionOf = ({ headers }: Response): string =>
  headers.get('etag')?.replace(/^W\//, '') ?? headers.get('last-modified') ?? '';
