// A speech model's files, with a bar while they download, and what tells them from any others.
import { createHash } from 'node:crypto';
import { openModel, type DownloadProgress, type ModelFiles } from '@dyad/speech/node';
import { describeBytes } from '../amounts.js';
import { printNote } from '../motion-files.js';
import { startBar, withProgress, type Bar } from '../progress.js';

/** Each file's SHA-256, or null for one that was looked for and is not there. */
export type Digests = Record<string, string | null>;

const HASHED_AT_A_TIME = 2 ** 24;
/** A smaller download is over before it could be read of. */
const NOTED_BYTES = 1e7;

/** Gives `use` the files of a folder or a hub id. */
export async function withModelFiles<Result>(
  from: string,
  use: (files: ModelFiles) => Promise<Result>,
): Promise<Result> {
  const bars = new Map<string, Bar>();
  const onProgress = ({ name, loaded, total }: DownloadProgress): void => {
    if (total < NOTED_BYTES) return;
    if (!bars.has(name)) {
      printNote(`Downloading ${name} of ${from} (${describeBytes(total)}), to keep in the cache.`);
      bars.set(name, startBar('Downloading', total, loaded));
    }
    bars.get(name)?.update(loaded);
    if (loaded === total) bars.get(name)?.stop();
  };
  try {
    return await use(await openModel(from, { onProgress }));
  } finally {
    for (const bar of bars.values()) bar.stop();
  }
}

/** The same files, which list in `names` all that they are asked about. */
export function watched(files: ModelFiles, names: Set<string>): ModelFiles {
  return {
    origin: files.origin,
    async has(name) {
      const isThere = await files.has(name);
      if (!isThere) names.add(name);
      return isThere;
    },
    open: (name) => (names.add(name), files.open(name)),
  };
}

export async function digestsOf(files: ModelFiles, names: Iterable<string>): Promise<Digests> {
  const digests: Digests = {};
  for (const name of [...names].sort())
    digests[name] = (await files.has(name)) ? await digestOf(files, name) : null;
  return digests;
}

async function digestOf(files: ModelFiles, name: string): Promise<string> {
  const source = await files.open(name);
  // Any download, and its bar, go first.
  await source.slice(Math.max(0, source.size - 1), source.size).arrayBuffer();
  return withProgress(`Checking ${name}`, source.size, async (update) => {
    const hash = createHash('sha256');
    for (let at = 0; at < source.size; update((at += HASHED_AT_A_TIME)))
      hash.update(new Uint8Array(await source.slice(at, at + HASHED_AT_A_TIME).arrayBuffer()));
    return hash.digest('hex');
  });
}
