// A hub repository in the cache that Hugging Face's own tools use, so that neither downloads what the
// other has: `blobs/<etag>`, a link to it at `snapshots/<commit>/<name>`, and the commit in `refs/<revision>`.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, readdir, readFile, rename, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import type { ByteSource } from '@dyad/core-tensor';
import { openFile } from '@dyad/core-tensor/node';
import { fileUrl, interrupted, Interruption, request, retrying } from '../files/hub.js';
import type { Repository } from '../files/hub.js';
import { sourceOf, type DownloadOptions } from '../files/model-files.js';
import { download, type HubFile } from './download.js';

export interface CacheOptions extends DownloadOptions {
  cache: string;
  offline: boolean;
}

const COMMIT = /^[\da-f]{40}$/;
const GIVE_TOKEN = 'set HF_TOKEN to a token of yours';
const MAX_REDIRECTS = 5;
/** A read this near the start does not download a large file: its header may show that it will not do. */
const HEADER_BYTES = 2 ** 20;
const LARGE_BYTES = 16 * HEADER_BYTES;

/** A revision stays at the commit that it was first cached at, so weights never change unasked. */
export class CachedRepository {
  private readonly folder: string;
  private readonly found = new Map<string, ByteSource | undefined>();
  /** Why the hub was not asked for a file, or did not say. */
  unanswered?: Error;

  constructor(
    private readonly repository: Repository,
    private readonly options: CacheOptions,
  ) {
    this.folder = join(options.cache, `models--${repository.id.replace('/', '--')}`);
  }

  async find(name: string): Promise<ByteSource | undefined> {
    if (!this.found.has(name)) this.found.set(name, await this.locate(name));
    return this.found.get(name);
  }

  private async locate(name: string): Promise<ByteSource | undefined> {
    if (name.split(/[\\/]/).includes('..')) return undefined;
    const commit = await this.cachedCommit();
    if (commit) {
      const path = join(this.folder, 'snapshots', commit, name);
      if (existsSync(path)) return openFile(path);
      if (existsSync(join(this.folder, '.no_exist', commit, name))) return undefined;
    }
    // Another tool's download does not record which files there are not. It must work offline all the same.
    const isUsable = commit !== undefined && (await this.hasWeights(commit));
    try {
      if (this.unanswered) throw this.unanswered;
      return await this.fromHub(name, commit, isUsable ? 0 : this.options.retries);
    } catch (error) {
      if (!isUsable || this.options.signal?.aborted) throw error;
      this.unanswered = error as Error;
      return undefined;
    }
  }

  private async cachedCommit(): Promise<string | undefined> {
    const { revision } = this.repository;
    const commit = COMMIT.test(revision)
      ? revision
      : await readFile(join(this.folder, 'refs', revision), 'utf8').catch(() => '');
    return COMMIT.test(commit.trim()) ? commit.trim() : undefined;
  }

  private async hasWeights(commit: string): Promise<boolean> {
    const names = await readdir(join(this.folder, 'snapshots', commit)).catch(() => []);
    return names.some((name) => name.endsWith('.safetensors'));
  }

  private async fromHub(
    name: string,
    known: string | undefined,
    retries?: number,
  ): Promise<ByteSource | undefined> {
    const { repository, options, folder } = this;
    const label = `${name} of ${repository.id}`;
    if (options.offline)
      throw new Error(`${label} is not in ${options.cache}; unset HF_HUB_OFFLINE to download it.`);
    const urlAt = (revision: string): string => fileUrl(repository.folderAt(revision), name);
    const { status, headers } = await retrying(label, { ...options, retries }, () =>
      this.head(urlAt(known ?? repository.revision), label),
    );
    const commit = known ?? headers.get('x-repo-commit') ?? '';
    if (!known && COMMIT.test(commit))
      await writeWhole(join(folder, 'refs', repository.revision), commit);
    if (status === 404) {
      if (COMMIT.test(commit)) await writeWhole(join(folder, '.no_exist', commit, name), '');
      return undefined;
    }

    const etag =
      (headers.get('x-linked-etag') ?? headers.get('etag'))?.replace(/^W\/|"/g, '') ?? '';
    const size = Number(headers.get('x-linked-size') ?? headers.get('content-length') ?? NaN);
    if (
      !COMMIT.test(commit) ||
      !/^[\w-]{1,128}$/.test(etag) ||
      !Number.isSafeInteger(size) ||
      size < 0
    )
      throw new Error(`${label}: the answer is not a model hub's; check HF_ENDPOINT.`);
    const get = (start: number, end: number): Promise<Response> =>
      this.get(urlAt(commit), `bytes=${start}-${end - 1}`, label);
    return this.downloadedWhenRead({ name, label, size, etag, get }, commit);
  }

  /** The hub's own answer, which describes a file even where it redirects to the storage that has it. */
  private async head(address: string, label: string): Promise<Response> {
    for (let url = address, hops = 0; ; hops++) {
      const response = await this.ask(url, { method: 'HEAD', redirect: 'manual' });
      const { status, headers } = response;
      const location = headers.get('location');
      if (status === 200 || status === 404 || headers.has('x-linked-size')) return response;
      if (!location || !URL.canParse(location, url) || hops === MAX_REDIRECTS)
        throw unexpected(label, status);
      url = new URL(location, url).href;
    }
  }

  private async get(url: string, range: string, label: string): Promise<Response> {
    const response = await this.ask(url, {}, { range });
    if (response.status === 200 || response.status === 206) return response;
    await response.body?.cancel();
    throw unexpected(label, response.status);
  }

  private async ask(url: string, init: RequestInit, extra?: { range: string }): Promise<Response> {
    const { repository, options } = this;
    // Offsets into a compressed answer would not be offsets into the file.
    const headers = { ...extra, ...repository.headersFor(url), 'accept-encoding': 'identity' };
    const response = await request(url, { ...init, headers, signal: options.signal });
    const refusal = repository.refusal(response, GIVE_TOKEN);
    if (!refusal) return response;
    await response.body?.cancel();
    throw refusal;
  }

  private downloadedWhenRead(file: HubFile, commit: string): ByteSource {
    const blob = join(this.folder, 'blobs', file.etag);
    let header: ArrayBuffer | undefined;
    let stored: Promise<ByteSource> | undefined;
    const store = async (): Promise<ByteSource> => {
      await mkdir(dirname(blob), { recursive: true });
      await download(file, blob, this.options);
      const path = join(this.folder, 'snapshots', commit, file.name);
      await linkTo(blob, path);
      return openFile(path);
    };
    return sourceOf(file.size, async (start, end) => {
      if (!stored && file.size > LARGE_BYTES && end <= HEADER_BYTES && !existsSync(blob)) {
        header ??= await this.headerOf(file);
        if (header) return header.slice(start, end);
      }
      stored ??= store().catch((error: unknown) => {
        stored = undefined;
        throw error;
      });
      return (await stored).slice(start, end).arrayBuffer();
    });
  }

  /** Nothing from a server that ignores ranges. */
  private headerOf(file: HubFile): Promise<ArrayBuffer | undefined> {
    return retrying(file.label, this.options, async () => {
      const response = await file.get(0, HEADER_BYTES);
      if (response.status === 200) return void (await response.body?.cancel());
      const bytes = await response.arrayBuffer().catch(interrupted(this.options.signal));
      if (bytes.byteLength !== HEADER_BYTES) throw new Interruption('the answer ended early');
      return bytes;
    });
  }
}

const unexpected = (label: string, status: number): Error =>
  new Error(`${label}: the hub answered ${status}; check the name, and HF_ENDPOINT if it is set.`);

async function writeWhole(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const temporary = `${path}.${randomUUID()}`;
  await writeFile(temporary, text);
  await rename(temporary, path);
}

async function linkTo(blob: string, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await symlink(relative(dirname(path), blob), path)
    // Windows lets few users make symbolic links.
    .catch(() => link(blob, path))
    .catch((error: unknown) => (existsSync(path) ? undefined : Promise.reject(error)));
}
