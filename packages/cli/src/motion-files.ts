// The options of every command that reads motion files.
import { isMainThread } from 'node:worker_threads';
import type { MotionFileOptions } from '@dyad/dataset/node';
import { parseJointMap, readBodyModel, type JointMap } from '@dyad/smplx';
import { Option, type Command } from 'commander';
import { handMeanOf } from './body-model.js';
import { readAs } from './errors.js';

/** What commander makes of `motionFileOptions`, and of `--body-model` where a command has it. */
export interface MotionFlags extends Pick<MotionFileOptions, 'up' | 'hands'> {
  map?: string;
  bodyModel?: string;
}

const GROUP = "For other people's motion files:";

export const motionFileOptions = (): Option[] =>
  [
    new Option('--up <axis>', "an .npz's or a BVH's up axis (default: from the file)").choices([
      'y',
      'z',
      '-y',
    ]),
    new Option('--hands <zero>', "an .npz's hand of zeros (default: likewise)").choices([
      'flat',
      'relaxed',
    ]),
    new Option('--map <json>', 'which bone is which joint, for a skeleton that is not recognised'),
  ].map((option) => option.helpGroup(GROUP));

/** For a command that needs no more of a body model than its hands. */
export const handModelOption = (): Option =>
  new Option('--body-model <npz|pkl>', 'your own SMPL-X file, for its relaxed hand').helpGroup(
    GROUP,
  );

export function addMotionFileOptions(command: Command): Command {
  for (const option of motionFileOptions()) command.addOption(option);
  return command;
}

export const noted = new Set<string>();

/** Says each thing once, however many files it is true of. Other threads hand in what they noted. */
export function printNote(note: string): void {
  if (isMainThread && !noted.has(note)) console.error(`note: ${note}`);
  noted.add(note);
}

/** What became of `--map`. A skeleton passes over a map that is for another, so one has to take it. */
export const mapUse: { path?: string; isUsed: boolean } = { isUsed: false };

export function noteMapUse(): void {
  mapUse.isUsed = true;
}

/** For when a command has read all of its skeletons. */
export function refuseUnusedMap(): void {
  if (mapUse.path === undefined || mapUse.isUsed) return;
  throw new Error(
    `${mapUse.path}: No skeleton here takes this joint map; copy its bones' names exactly, or leave out --map.`,
  );
}

export async function readMotionOptions(flags: MotionFlags): Promise<MotionFileOptions> {
  const { up, hands, map, bodyModel } = flags;
  mapUse.path ??= map;
  return {
    up,
    hands,
    map: map === undefined ? undefined : await readAs(map, readJointMap),
    onMapUsed: noteMapUse,
    handMean:
      bodyModel === undefined ? undefined : handMeanOf(await readAs(bodyModel, readBodyModel)),
    onNote: printNote,
  };
}

const readJointMap = (bytes: Uint8Array): JointMap =>
  parseJointMap(new TextDecoder().decode(bytes));
