import {
  readBodyModel,
  restJointsOf,
  shapeBody,
  type Body,
  type BodyModel,
  type RestJoints,
} from '@dyad/smplx';
import { Option } from 'commander';
import { readAs } from './errors.js';

export const bodyModelOption = (): Option =>
  new Option('--body-model <npz|pkl>', 'your own SMPL, SMPL-H or SMPL-X file');

/** A model's mean body, and its 55 joints. A head alone is refused. */
export function readBody(path: string): Promise<{ body: Body; rest: RestJoints }> {
  return readAs(path, (bytes) => {
    const body = shapeBody(readBodyModel(bytes));
    return { body, rest: restJointsOf(body) };
  });
}

/** [90], or nothing for a model that comes without. */
export const handMeanOf = ({ hands }: BodyModel): number[] | undefined =>
  hands && [...hands.left.mean, ...hands.right.mean];

export const readRestJoints = async (path: string): Promise<RestJoints> =>
  (await readBody(path)).rest;
