// The sizes of the experiments. plan.json holds those of the published results.
import { readFileSync } from 'node:fs';
import { dyaplexSchema, PRESETS, type DyaPlexConfig, type TowerConfig } from '@dyad/dyaplex';
import { parseConfig } from '@dyad/rvq-vae';
import * as z from 'zod';

const stageSchema = z.strictObject({
  /** What differs from the `starter` preset. */
  config: z.record(z.string(), z.unknown()),
  /** For the trainer, without their dashes. */
  options: z.record(z.string(), z.number()),
});
const stages = { codec: stageSchema, tower: stageSchema };

const planSchema = z.strictObject({
  ablations: z.strictObject({ ...stages, clips: z.int().min(2), seconds: z.number().min(2) }),
  // One fold is scored, one is the trainer's to watch, and the rest are trained on.
  salsa: z.strictObject({ ...stages, folds: z.int().min(3), seeds: z.int().min(1) }),
});

export type Plan = z.infer<typeof planSchema>;
export type Stages = Record<keyof typeof stages, z.infer<typeof stageSchema>>;

export function readPlan(path: string): Plan {
  return parseConfig(planSchema, JSON.parse(readFileSync(path, 'utf8').trimStart()));
}

export function configOf({ codec, tower }: Stages, ablation?: Partial<TowerConfig>): DyaPlexConfig {
  return parseConfig(dyaplexSchema, {
    codec: { ...PRESETS.starter.codec, ...codec.config },
    tower: { ...PRESETS.starter.tower, ...tower.config, ...ablation },
  });
}
