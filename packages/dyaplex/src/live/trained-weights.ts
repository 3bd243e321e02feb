// A motion model makes nonsense of another speech model's states, and nothing else would show it.
import { PRECISIONS, type ByteSource, type Precision } from '@dyad/core-tensor';
import { createSHA256 } from 'hash-wasm';
import type { TowerConfig } from '../config.js';
import type { LoadProgress } from './speech.js';

const HASHED_AT_A_TIME = 2 ** 24;

export const trainedPrecision = ({ speechWeights }: TowerConfig): Precision | undefined =>
  PRECISIONS.find((precision) => precision === speechWeights?.precision);

/** The first file that the checkpoint notes and that is not among those `loaded`, with the same hash. */
export async function findOtherFile(
  { speechWeights }: TowerConfig,
  loaded: ReadonlyMap<string, ByteSource>,
  onProgress: (progress: LoadProgress) => void,
): Promise<string | undefined> {
  // A file that was looked for and was not there is noted as null.
  const noted = Object.entries(speechWeights?.files ?? {}).filter(([, digest]) => digest);
  for (const [name, digest] of noted) {
    const source = loaded.get(name);
    if (!source) return name;
    const report = (hashed: number): void =>
      onProgress({ name, loaded: hashed, total: source.size, checking: true });
    if ((await sha256(source, report)) !== digest) return name;
  }
  return undefined;
}

/** `crypto.subtle` would need the whole file in memory. */
async function sha256(source: ByteSource, onProgress: (hashed: number) => void): Promise<string> {
  const hash = await createSHA256();
  for (let start = 0; start < source.size; start += HASHED_AT_A_TIME) {
    const end = Math.min(source.size, start + HASHED_AT_A_TIME);
    hash.update(new Uint8Array(await source.slice(start, end).arrayBuffer()));
    onProgress(end);
  }
  return hash.digest();
}
