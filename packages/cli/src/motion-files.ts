// The options of every command that reads motion files.
import type { MotionFileOptions } from '@dyad/dataset/node';
import { parseJointMap, readBodyModel } from '@dyad/smplx';
import { Option, type Command } from 'commander';
import { readAs, readJson } from './errors.js';

/** What commander makes of `motionFileOptions`, and of `--body-model` where a command has it. */
export interface MotionFlags extends Pick<MotionFileOptions, 'up' | 'hands'> {
  map?: string;
  bodyModel?: string;
}

const GROUP = "For other people's motion files:";

export const motionFileOptions = (): Option[] =>
  [
    new Option('--up <axis>', "an .npz's up axis (default: from its keys and poses)").choices([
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

const noted = new Set<string>();

/** Says each thing once, however many files it is true of. */
export function printNote(note: string): void {
  if (!noted.has(note)) console.error(`note: ${note}`);
  noted.add(note);
}

export async function readMotionOptions(flags: MotionFlags): Promise<MotionFileOptions> {
  const { up, hands, map, bodyModel } = flags;
  return {
    up,
    hands,
    map: map === undefined ? undefined : await readJson(map, parseJointMap),
    handMean: bodyModel === undefined ? undefined : await readAs(bodyModel, handMeanOf),
    onNote: printNote,
  };
}

/** [90], or nothing for a model that comes without. */
function handMeanOf(model: Uint8Array): number[] | undefined {
  const { hands } = readBodyModel(model);
  return hands && [...hands.left.mean, ...hands.right.mean];
}
