// A recipe's file, laid over its preset.
import { PRECISIONS } from '@dyad/core-tensor';
import { dyaplexSchema } from '@dyad/dyaplex';
import { parseConfig } from '@dyad/rvq-vae';
import * as z from 'zod';
import { ABLATIONS } from '../commands/train.js';
import { TOWER_NAMES } from '../speech/options.js';
import { RECIPE_PRESETS, type RecipePreset } from './presets.js';

const namesOf = <Table extends object>(table: Table): (keyof Table & string)[] =>
  Object.keys(table) as (keyof Table & string)[];

const path = z.string().min(1);
const fields = z.record(z.string(), z.unknown()).optional();
const flags = z
  .record(
    z.string(),
    z.union(
      [z.string(), z.number(), z.boolean(), z.array(z.string())],
      'give text, a number, true or false',
    ),
  )
  .default({});

const recipeSchema = z.strictObject({
  preset: z.enum(namesOf(RECIPE_PRESETS)).default('starter'),
  corpus: path,
  /** The conversations to score on: by default, the corpus's own test split. */
  test: path.optional(),
  out: path,
  ablations: z
    .preprocess(
      (given) => (typeof given === 'boolean' ? namesOf(ABLATIONS).filter(() => given) : given),
      z.array(z.enum(namesOf(ABLATIONS))),
    )
    .default([]),
  trainer: z.enum(['node', 'pytorch']).optional(),
  /** Of each test conversation. */
  seconds: z.number().positive().default(20),
  seed: z.int().optional(),
  device: z.string().optional(),
  model: z.strictObject({ codec: fields, tower: fields }).default({}),
  /** The speech tower in place of the preset's, and its weights in place of the published ones. */
  speech: z
    .strictObject({
      tower: z.enum(TOWER_NAMES).optional(),
      weights: path.optional(),
      precision: z.enum(PRECISIONS).optional(),
    })
    .default({}),
  /** For every command that reads the corpus, so that a model is scored on what it learned from. */
  read: flags,
  prepare: flags,
  codec: flags,
  tower: flags,
  animate: flags,
  eval: flags,
});

export type Recipe = Omit<z.infer<typeof recipeSchema>, keyof RecipePreset> & RecipePreset;

export function parseRecipe(json: unknown): Recipe {
  const given = parseConfig(recipeSchema, json);
  const preset: RecipePreset = RECIPE_PRESETS[given.preset];
  const { tower: speechTower } = given.speech;
  const model = {
    codec: { ...preset.model.codec, ...given.model.codec },
    tower: { ...preset.model.tower, ...given.model.tower, ...(speechTower && { speechTower }) },
  };
  return {
    ...given,
    ...parseConfig(z.object({ model: dyaplexSchema }), { model }),
    ablations: [...new Set(given.ablations)],
    trainer: given.trainer ?? preset.trainer,
    codec: { ...preset.codec, ...given.codec },
    tower: { ...preset.tower, ...given.tower },
  };
}
