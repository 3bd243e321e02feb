// `--avatar`: whose bodies a command puts motion on.
import { readFile } from 'node:fs/promises';
import { buildPerson } from '@dyad/avatar';
import type { Motion } from '@dyad/smplx';
import { PERSON_A_URL, PERSON_B_URL } from '@dyad/starter';
import { Option } from 'commander';
import { readAs } from './errors.js';

export interface AvatarOptions {
  /** Each as it was typed: a path, perhaps after `a:` or `b:`. */
  avatar?: string[];
}

export const avatarOption = (): Option =>
  new Option(
    '--avatar <[a:|b:]glb|vrm>',
    'a rigged .glb or .vrm in place of the default people; a: or b: for only one of them',
  ).argParser((text, earlier: string[] = []) => [...earlier, text]);

/** The file named for each person. One that names its person goes before one that does not. */
export function avatarPaths({ avatar = [] }: AvatarOptions): { a?: string; b?: string } {
  const paths: { a?: string; b?: string; both?: string } = {};
  for (const text of avatar) {
    const [, person = 'both', path] = /^(?:([ab]):)?(.*)$/is.exec(text) as RegExpExecArray;
    paths[person.toLowerCase() as keyof typeof paths] = path;
  }
  return { a: paths.a ?? paths.both, b: paths.b ?? paths.both };
}

export async function readAvatars(
  options: AvatarOptions,
): Promise<{ a: Uint8Array; b: Uint8Array }> {
  const { a, b } = avatarPaths(options);
  return {
    a: await (a ? readAs(a, (bytes) => bytes) : readFile(PERSON_A_URL)),
    b: await (b ? readAs(b, (bytes) => bytes) : readFile(PERSON_B_URL)),
  };
}

/** The avatar at `path`, playing `motion`, as a .glb file. */
export async function writeOnAvatar(
  path: string,
  motion: Motion,
  options: { map?: object } = {},
): Promise<Uint8Array> {
  const avatar = await readAs(path, (bytes) => bytes);
  return (await buildPerson({ avatar, motion, ...options })).glb;
}
