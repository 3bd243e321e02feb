import { readdirSync, readFileSync } from 'node:fs';
import { decodeSafetensors } from '@dyad/core-tensor';
import { filesOf } from '@dyad/speech';
import { tinyMimiFiles } from '@dyad/testing/mimi';

const FOLDER = new URL('fixtures/personaplex/', import.meta.url);

export const fixture = (name: string) => new Uint8Array(readFileSync(new URL(name, FOLDER)));
export const expectedOf = (name: string) =>
  decodeSafetensors(fixture(`${name}.safetensors`)).tensors;
export const json = (value: unknown) => new TextEncoder().encode(JSON.stringify(value));
export const parse = (bytes: Uint8Array) => JSON.parse(new TextDecoder().decode(bytes));

/** A checkpoint as its own library saved it. `moshi` saves neither Mimi nor the tokenizer with it. */
export function savedBy(library: 'moshi' | 'transformers'): Record<string, Uint8Array> {
  const names = readdirSync(new URL(library, FOLDER));
  const saved = Object.fromEntries(names.map((name) => [name, fixture(`${library}/${name}`)]));
  if (library === 'transformers') return saved;
  const tokenizer = 'tokenizer_spm_32k_3.model';
  return { ...saved, ...tinyMimiFiles({ codebookSize: 32 }), [tokenizer]: fixture(tokenizer) };
}

export const folderOf = (files: Record<string, Uint8Array | undefined>) =>
  filesOf(Object.fromEntries(Object.entries(files).filter(([, bytes]) => bytes)) as never, 'tiny');
