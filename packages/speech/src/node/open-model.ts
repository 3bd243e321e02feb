import { readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { openFile } from '@dyad/core-tensor/node';
import { Repository } from '../files/hub.js';
import { modelFiles, type DownloadOptions, type ModelFiles } from '../files/model-files.js';
import { CachedRepository } from './hub-cache.js';

export interface OpenModelOptions extends DownloadOptions {
  /** Where `HF_HOME`, `HF_TOKEN` and the like are read from; `process.env` by default. */
  env?: Record<string, string | undefined>;
}

/**
 * The files of a folder or, if there is none of that name, of a hub id (`owner/name`, or
 * `owner/name@revision`). Those of a hub are downloaded when read, to the cache of Hugging Face's tools.
 */
export async function openModel(from: string, options: OpenModelOptions = {}): Promise<ModelFiles> {
  const found = await stat(from).catch(() => undefined);
  if (found?.isDirectory()) return inFolder(from);
  if (found) throw new Error(`${from} is a file; name the folder that the model's files are in.`);

  const { env = process.env } = options;
  const home = expand(env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface'));
  const saved = expand(env.HF_TOKEN_PATH || join(home, 'token'));
  const repository = Repository.named(from, {
    endpoint: options.endpoint ?? (env.HF_ENDPOINT || undefined),
    token: options.token ?? (env.HF_TOKEN || (await readFile(saved, 'utf8').catch(() => ''))),
  });
  if (!repository)
    throw new Error(`${from} is not a folder, nor a hub id such as kyutai/mimi; check the path.`);
  const cached = new CachedRepository(repository, {
    ...options,
    cache: expand(env.HF_HUB_CACHE || join(home, 'hub')),
    offline: /^(1|on|yes|true)$/i.test(env.HF_HUB_OFFLINE ?? ''),
  });
  const files = modelFiles(from, (name) => cached.find(name));
  return {
    ...files,
    open: (name) => files.open(name).catch((error) => Promise.reject(cached.unanswered ?? error)),
  };
}

/** A `.env` file or a Dockerfile leaves `~` as it is, and Hugging Face's tools expand it. */
const expand = (path: string): string => path.replace(/^~(?=$|[/\\])/, homedir);

function inFolder(folder: string): ModelFiles {
  return modelFiles(folder, async (name) => {
    const path = join(folder, name);
    return (await stat(path).catch(() => undefined))?.isFile() ? openFile(path) : undefined;
  });
}
