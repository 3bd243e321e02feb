import type { MotionFileOptions } from '@dyad/dataset/node';
import { parseJointMap } from '@dyad/smplx';
import { Option } from 'commander';
import { readJson } from './errors.js';

/** What commander makes of `motionFileOptions`. */
export interface MotionFlags extends Pick<MotionFileOptions, 'up' | 'hands'> {
  map?: string;
  bodyModel?: string;
}

/** For every command that reads motion. */
export const motionFileOptions = (): Option[] => [
  new Option('--up <axis>', "an .npz's up axis (default: from its keys and poses)").choices([
    'y',
    'z',
    '-y',
  ]),
  new Option(
    '--hands <zero>',
    "what zero means for an .npz's fingers (default: from its keys and poses)",
  ).choices(['flat', 'relaxed']),
  new Option('--map <json>', 'which bone is which joint, for a skeleton that is not recognised'),
];

export async function readMotionOptions({
  up,
  hands,
  map,
}: MotionFlags): Promise<MotionFileOptions> {
  return { up, hands, map: map === undefined ? undefined : await readJson(map, parseJointMap) };
}
