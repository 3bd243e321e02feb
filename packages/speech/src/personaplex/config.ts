// The sizes of a model, and those settings that the shapes of its tensors do not tell.
import * as z from 'zod/mini';
import type { ModelFiles } from '../files/model-files.js';
import { KYUTAI_FILE } from '../mimi/config.js';
import { fileName, readJson } from './read.js';
import { DELAYS, PAD } from './streams.js';

export interface TransformerConfig {
  layers: number;
  width: number;
  heads: number;
  /** Of the feed-forward layers. */
  hidden: number;
}

export interface PersonaPlexConfig {
  temporal: TransformerConfig;
  depth: TransformerConfig;
  /** In the checkpoint: 8 for Moshi, and 16 for PersonaPlex, whose last 8 guess A and are not loaded. */
  depthSteps: number;
  textTokens: number;
  codebookSize: number;
  /** How many frames the temporal transformer sees, the present one included. */
  window: number;
  ropeBase: number;
  /** `transformers` rotates value j of a head with j + half, where Kyutai rotates neighbours. */
  rotatesHalves: boolean;
  normEpsilon: number;
}

/** Those of the released models, whose Kyutai files come with no configuration. */
export const PUBLISHED = {
  temporal: { width: 4096, heads: 32 },
  depth: { width: 1024, heads: 16 },
  window: 3000,
  ropeBase: 10_000,
  normEpsilon: 1e-8,
};

/** What config.json says, in either Kyutai's words or those of `transformers`. */
export interface Settings extends Pick<PersonaPlexConfig, 'window' | 'ropeBase' | 'normEpsilon'> {
  heads?: number;
  depthHeads?: number;
  weightsFile: string;
  tokenizerFile: string;
  mimiFile: string;
  /** The configuration of a Mimi that lies among the weights. */
  mimi?: object;
}

const MAX_WINDOW = 1_000_000;

// Functions, so that a page without this model carries no schemas.
const count = (most: number) => z.optional(z.int().check(z.minimum(1), z.maximum(most)));
const positive = () => z.optional(z.number().check(z.positive()));
/** A choice that changes no shape, and that the published models all made alike. */
const only = (value: string | number | boolean) => z.optional(z.literal(value));

const schema = () =>
  z.object({
    num_heads: count(256),
    depformer_num_heads: count(256),
    context: count(MAX_WINDOW),
    max_period: positive(),
    moshi_name: z.nullish(fileName()),
    mimi_name: z.nullish(fileName()),
    tokenizer_name: z.nullish(fileName()),
    lora_name: z.optional(z.null()),
    delays: z.optional(z.array(z.int()).check(z.refine((all) => `${all}` === `${DELAYS}`))),
    existing_text_padding_id: only(PAD),
    causal: only(true),
    gating: only('silu'),
    norm: only('rms_norm_f32'),
    positional_embedding: only('rope'),
    depformer_gating: only('silu'),
    depformer_pos_emb: only('none'),

    num_attention_heads: count(256),
    sliding_window: count(MAX_WINDOW),
    rope_theta: positive(),
    rope_parameters: z.nullish(z.object({ rope_theta: positive(), rope_type: only('default') })),
    rms_norm_eps: positive(),
    hidden_act: only('silu'),
    depth_decoder_config: z.nullish(z.object({ num_attention_heads: count(256) })),
    audio_encoder_config: z.nullish(z.looseObject({})),
  });

export async function readSettings(files: ModelFiles): Promise<Settings> {
  const json = (await files.has('config.json'))
    ? await readJson(files, 'config.json', schema())
    : {};
  return {
    heads: json.num_heads ?? json.num_attention_heads,
    depthHeads: json.depformer_num_heads ?? json.depth_decoder_config?.num_attention_heads,
    window: json.context ?? json.sliding_window ?? PUBLISHED.window,
    ropeBase:
      json.max_period ?? json.rope_parameters?.rope_theta ?? json.rope_theta ?? PUBLISHED.ropeBase,
    normEpsilon: json.rms_norm_eps ?? PUBLISHED.normEpsilon,
    weightsFile: json.moshi_name ?? 'model.safetensors',
    tokenizerFile: json.tokenizer_name ?? 'tokenizer_spm_32k_3.model',
    mimiFile: json.mimi_name ?? KYUTAI_FILE,
    mimi: json.audio_encoder_config ?? undefined,
  };
}
