import { CODEC_PRESETS, codecSchema } from '@dyad/rvq-vae';
import * as z from 'zod';

const count = z.int().positive();

export const DECODINGS = ['flat', 'depth'] as const;

const towerSchema = z.strictObject({
  blocks: count,
  width: count,
  heads: count,
  crossHeads: count,
  headDim: count.multipleOf(2),
  /** Of the SwiGLU layers. */
  hidden: count,
  /** How many tokens self-attention sees, its own included. Depth decoding rounds up to whole turns. */
  motionWindow: count,
  /** How many frames of speech cross-attention sees. */
  speechWindow: count,
  /** The name and width of the `SpeechTower` whose states the model reads. */
  speechTower: z.string(),
  speechWidth: count,
  /** Which weights that tower had, as `dyad data prepare` notes them so that the command finds them again. */
  speechWeights: z.record(z.string(), z.unknown()).optional(),
  /** Each block brings its layer's states to unit size, where Mimi's, for one, are near 0.01. */
  speechNorm: z.boolean().optional(),
  /** The tower takes a step for each token (`flat`, unless given) or for each turn (`depth`). */
  decoding: z
    .enum(DECODINGS)
    // A run resumes only with the configuration that it saved, so flat is always saved one way.
    .transform((decoding): Decoding | undefined => (decoding === 'flat' ? undefined : decoding))
    .optional(),
  /** Of the transformer that then makes a turn's codes: 2 unless given. */
  depthBlocks: count.optional(),
  /** What shares one band of the vocabulary. */
  bands: z.enum(['part', 'stage']),
  /** Adds a learned vector for each place in a frame, which tells a token whose it is. For flat decoding. */
  slotEmbedding: z.boolean(),
  /** Parts that are neither supervised nor sampled: their slots hold code 0. */
  fixedParts: z.array(z.string()),
  /** Of the voice-activity loss. */
  voiceWeight: z.number().nonnegative(),
  /** How a stream samples unless it is told otherwise. A `topK` of 0 keeps every code. */
  temperature: z.number().nonnegative(),
  topK: z.int().nonnegative(),
  // Turning one of these off gives an ablation of the paper's Table 2.
  selfAttention: z.boolean(),
  partner: z.boolean(),
  crossAttention: z.boolean(),
  crossRope: z.boolean(),
});

export const dyaplexSchema = z
  .strictObject({ codec: codecSchema, tower: towerSchema })
  .refine(
    ({ codec, tower }) =>
      tower.fixedParts.every((fixed) => codec.parts.some(({ name }) => name === fixed)),
    { path: ['tower', 'fixedParts'], error: 'it names a part that the codec lacks' },
  )
  .refine(
    ({ codec, tower }) =>
      tower.decoding !== 'depth' ||
      codec.parts.some(({ name }) => !tower.fixedParts.includes(name)),
    { path: ['tower', 'fixedParts'], error: 'depth decoding needs a part that is not fixed' },
  );

export type Decoding = (typeof DECODINGS)[number];
export type TowerConfig = z.infer<typeof towerSchema>;
export type DyaPlexConfig = z.infer<typeof dyaplexSchema>;

const UNABLATED = { selfAttention: true, partner: true, crossAttention: true, crossRope: true };

export const PRESETS: Record<'paper' | 'starter', DyaPlexConfig> = {
  paper: {
    codec: CODEC_PRESETS.paper,
    tower: {
      blocks: 32,
      width: 1024,
      heads: 16,
      crossHeads: 12,
      headDim: 64,
      hidden: 2816,
      motionWindow: 4096,
      speechWindow: 89,
      speechTower: 'personaplex',
      speechWidth: 4096,
      bands: 'part',
      slotEmbedding: false,
      fixedParts: ['face'],
      voiceWeight: 0.01,
      temperature: 1,
      topK: 200,
      ...UNABLATED,
    },
  },
  starter: {
    codec: CODEC_PRESETS.starter,
    tower: {
      blocks: 4,
      width: 128,
      heads: 4,
      crossHeads: 4,
      headDim: 32,
      hidden: 320,
      motionWindow: 252,
      speechWindow: 16,
      speechTower: 'prosody',
      speechWidth: 64,
      bands: 'stage',
      slotEmbedding: true,
      fixedParts: [],
      voiceWeight: 0.01,
      temperature: 1,
      topK: 0,
      ...UNABLATED,
    },
  },
};
