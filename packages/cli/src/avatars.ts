// `--avatar`: whose bodies a command puts motion on.
import { readFile } from 'node:fs/promises';
import { buildPerson, type Performer } from '@dyad/avatar';
import {
  createMotion,
  isMapFor,
  Puppet,
  type JointMap,
  type Motion,
  type PuppetOptions,
} from '@dyad/smplx';
import { PERSON_A_URL, PERSON_B_URL } from '@dyad/starter';
import { InvalidArgumentError, Option } from 'commander';
import { describeError, readAs } from './errors.js';
import { noteMapUse, printNote } from './motion-files.js';

export interface AvatarOptions {
  /** Each as it was typed: a path, perhaps after `a:` or `b:`. */
  avatar?: string[];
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

/** A file, and the path and the map that go with it if it is the user's. */
export interface Avatar extends Pick<Performer, 'avatar' | 'map'> {
  path?: string;
}

/** Each person's avatar. One that cannot be posed is refused now, before any long work. */
export async function readAvatars(
  options: AvatarOptions,
  map?: JointMap,
): Promise<Record<'a' | 'b', Avatar>> {
  const paths = avatarPaths(options);
  const read = async (who: 'a' | 'b'): Promise<Avatar> => {
    const path = paths[who];
    return path === undefined ? { avatar: await readFile(DEFAULTS[who]) } : readAvatar(path, map);
  };
  return { a: await read('a'), b: await read('b') };
}

function readAvatar(path: string, map?: JointMap): Promise<Avatar> {
  return readAs(path, (avatar) => {
    const names = new Puppet(avatar, { map }).bones.map(({ name }) => name);
    if (map && isMapFor(names, map)) noteMapUse();
    return { avatar, map, path };
  });
}

/** Puts the name of a user's file before whatever goes wrong with it. */
export const blaming =
  ({ path }: Avatar) =>
  (cause: unknown): never => {
    throw path ? new Error(`${path}: ${describeError(cause)}`, { cause }) : cause;
  };

/** The avatar at `path`, playing `motion`, as a .glb file. */
export async function writeOnAvatar(
  path: string,
  motion: Motion,
  { map }: PuppetOptions = {},
): Promise<Uint8Array> {
  const avatar = await readAvatar(path, map);
  const { glb, dropped } = await buildPerson({ ...avatar, motion }).catch(blaming(avatar));
  noteDropped(avatar, dropped);
  return glb;
}

/** Writes one frame and throws it away, so that meshes that cannot be read do not cost a long run. */
export async function rehearse(avatar: Avatar): Promise<void> {
  if (avatar.path)
    await buildPerson({ ...avatar, motion: createMotion(1, 1) }).catch(blaming(avatar));
}

export function noteDropped({ path }: Avatar, dropped: string[]): void {
  const others = dropped.filter((name) => !name.startsWith('VRM'));
  if (others.length < dropped.length) {
    printNote(
      `The .glb leaves out all that is VRM in ${path}, such as spring bones, MToon and licence terms; to keep them, play the motion on it as a .vrma from dyad convert.`,
    );
  }
  if (others.length > 0) printNote(`The .glb leaves out ${others.join(', ')} of ${path}.`);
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
