// What a Seamless file's folders say of it: `<label>/<split>/<batch>/<archive>`.
import { realpathSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import type { StoredFile } from './stored-file.js';
import type { PairMetadata } from './types.js';

export interface Place extends Pick<PairMetadata, 'label' | 'split'> {
  /** The data set's top folder. */
  top?: string;
  /** As in `improvised/dev/0000/0012`. */
  archive?: string;
}

/** Those that the data set's top folder may have. */
export const SPLIT_FOLDERS: string[] = ['improvised', 'naturalistic'].flatMap((label) =>
  ['train', 'dev', 'test'].map((split) => `${label}/${split}`),
);

const LABELLED = /^(.*)\/(improvised|naturalistic)\/(train|dev|test)\/(\d+\/\d+(?=\/|\.tar))?/i;
/** Any folder may be called `test`, so without a label it takes the numbers below to make a split. */
const UNLABELLED = /\/(train|dev|test)\/\d{4}\/\d{4}(?:\/|\.tar)/i;

/** `path` is on disk. A link may leave out the folders that its target lies in. */
export function placeOf({ path, member }: Pick<StoredFile, 'path' | 'member'>): Place {
  const at = (file: string): Place | undefined =>
    spelledIn(resolve(file, `./${member?.name ?? ''}`));
  return at(path) ?? at(realpathSync.native(path)) ?? {};
}

function spelledIn(absolute: string): Place | undefined {
  const path = `${absolute.replaceAll(sep, '/')}/`;
  const [, top, label, split = UNLABELLED.exec(path)?.[1], numbers] = LABELLED.exec(path) ?? [];
  if (!split) return undefined;
  if (!label) return { split: split.toLowerCase() };
  const archive = numbers && `${label}/${split}/${numbers}`.toLowerCase();
  return { top: top || '/', label: label.toLowerCase(), split: split.toLowerCase(), archive };
}
