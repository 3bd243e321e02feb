// What a recipe leaves unsaid. docs/recipe.md works out what each preset needs.
import { PRESETS, type DyaPlexConfig } from '@dyad/dyaplex';

/** A command's options by name, as in `{ learningRate: 0.001, recompute: true }`. */
export type Flags = Record<string, string | number | boolean | string[] | undefined>;

export interface RecipePreset {
  trainer: 'node' | 'pytorch';
  model: DyaPlexConfig;
  codec: Flags;
  tower: Flags;
}

const { paper, starter } = PRESETS;
const [upper, hands, lower] = paper.codec.parts;

export const RECIPE_PRESETS = {
  starter: { trainer: 'node', model: starter, codec: { batch: 32 }, tower: { batch: 8 } },
  consumer: {
    trainer: 'node',
    model: {
      codec: {
        ...starter.codec,
        parts: [
          { ...upper, stages: 4 },
          { ...hands, stages: 2 },
          { ...lower, stages: 2, root: false },
        ],
        width: 256,
        dilations: paper.codec.dilations,
        codeDim: 64,
        codebookSize: 512,
      },
      tower: {
        ...starter.tower,
        blocks: 8,
        width: 512,
        heads: 8,
        crossHeads: 6,
        headDim: 64,
        hidden: 1408,
        motionWindow: 1008,
        speechWindow: 56,
      },
    },
    codec: { steps: 30_000, batch: 128, frames: 32, learningRate: 5e-4, reportEvery: 500 },
    tower: {
      steps: 20_000,
      batch: 32,
      microBatch: 4,
      recompute: true,
      learningRate: 6e-4,
      reportEvery: 250,
    },
  },
  paper: {
    trainer: 'pytorch',
    model: paper,
    codec: { steps: 100_000, batch: 256, frames: 32, learningRate: 2e-4, reportEvery: 2000 },
    tower: {
      steps: 30_000,
      batch: 512,
      microBatch: 4,
      recompute: true,
      bfloat16: true,
      learningRate: 3e-4,
      reportEvery: 1000,
    },
  },
} satisfies Record<string, RecipePreset>;
