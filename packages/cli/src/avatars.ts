// `--avatar`: whose bodies a command puts motion on.
import { readFile } from 'node:fs/promises';
import { buildPerson } from '@dyad/avatar';
import { Puppet, type Motion, type PuppetOptions } from '@dyad/smplx';
import { PERSON_A_URL, PERSON_B_URL } from '@dyad/starter';
import { InvalidArgumentError, Option } from 'commander';
import { describeError, readAs } from './errors.js';
import { readMotionOptions } from './motion-files.js';

export interface AvatarOptions {
  /** Each as it was typed: a path, perhaps after `a:` or `b:`. */
  avatar?: string[];
  map?: string;
}

const DEFAULTS = { a: PERSON_A_URL, b: PERSON_B_URL };

function parseAvatar(text: string): { who: string; path: string } {
  const [, who = 'both', path] = /^(?:([ab]):)?(.*)$/is.exec(text) as RegExpExecArray;
  return { who: who.toLowerCase(), path };
}

export const avatarOption = (): Option =>
  new Option(
    '--avatar <[a:|b:]file>',
    'a rigged .glb or .vrm in place of the default people; a: or b: for only one of them',
  ).argParser((text, earlier: string[] = []) => {
    const { who, path } = parseAvatar(text);
    if (!path) throw new InvalidArgumentError('Name a .glb or .vrm file.');
    if (earlier.some((other) => parseAvatar(other).who === who))
      throw new InvalidArgumentError(
        'Give each person one, as --avatar a:one.glb --avatar b:two.vrm.',
      );
    return [...earlier, text];
  });

/** The file named for each person. One that names its person goes before one that does not. */
export function avatarPaths({ avatar = [] }: AvatarOptions): { a?: string; b?: string } {
  const paths = new Map(avatar.map(parseAvatar).map(({ who, path }) => [who, path]));
  return { a: paths.get('a') ?? paths.get('both'), b: paths.get('b') ?? paths.get('both') };
}

/** Each person's file. One that cannot be posed is refused now, before any long work. */
export async function readAvatars(
  options: AvatarOptions,
): Promise<{ a: Uint8Array; b: Uint8Array }> {
  const paths = avatarPaths(options);
  const { map } = await readMotionOptions(options);
  const read = (who: 'a' | 'b'): Promise<Uint8Array> => {
    const path = paths[who];
    return path === undefined ? readFile(DEFAULTS[who]) : readAvatar(path, { map });
  };
  return { a: await read('a'), b: await read('b') };
}

function readAvatar(path: string, options: PuppetOptions): Promise<Uint8Array> {
  return readAs(path, (bytes) => {
    new Puppet(bytes, options);
    return bytes;
  });
}

/** The avatar at `path`, playing `motion`, as a .glb file. */
export async function writeOnAvatar(
  path: string,
  motion: Motion,
  { map }: PuppetOptions = {},
): Promise<Uint8Array> {
  const avatar = await readAvatar(path, { map });
  const { glb } = await buildPerson({ avatar, motion, map }).catch((cause: unknown) => {
    throw new Error(`${path}: ${describeError(cause)}`, { cause });
  });
  return glb;
}

/** What a viewer would miss, in words; nothing for an avatar that has it all. */
export function describeLacks({ joints, shapes }: Puppet['lacks']): string[] {
  const lacks = (pattern: RegExp, count: number): boolean =>
    joints.filter((joint) => pattern.test(joint)).length === count;
  return [
    shapes.includes('open') && 'a mouth that opens',
    !shapes.includes('open') && shapes.some((shape) => shape !== 'blink') && 'some lip shapes',
    shapes.includes('blink') && 'blinks',
    lacks(/eye/, 2) && 'eye bones',
    lacks(/(index|middle|ring|pinky)1/, 8) && 'finger bones',
  ].filter((words) => typeof words === 'string');
}
