// Where a model's files keep Mimi, and the settings that the shapes of its tensors do not tell.
import * as z from 'zod';
import type { ModelFiles } from '../files/model-files.js';

/** What only a configuration file tells. */
export interface MimiSettings {
  heads: number;
  /** How many steps of 40 ms the transformers see, the present one included. */
  window: number;
  ropeBase: number;
  normEpsilon: number;
}

export interface MimiConfig extends MimiSettings {
  /** Of the latents and of the transformers. */
  width: number;
  /** Of each transformer. */
  layers: number;
  /** How many are loaded: a frame has one code from each. */
  codebooks: number;
  codebookSize: number;
}

/** Those of the released model, whose Kyutai file comes with no configuration. */
export const PUBLISHED = {
  width: 512,
  settings: { heads: 8, window: 250, ropeBase: 10_000, normEpsilon: 1e-5 },
};

/** Mimi's weights, as they lie beside Moshi's or PersonaPlex's. */
export const KYUTAI_FILE = 'tokenizer-e351c8d8-checkpoint125.safetensors';
const TRANSFORMERS_FILE = 'model.safetensors';
const MAX_CONFIG_BYTES = 2 ** 20;
/** Forty times the released model's. A stream's memory grows with it. */
const MAX_WINDOW = 10_000;

// Functions, so that a page without Mimi carries no schemas.
const count = (most: number) => z.int().min(1).max(most).optional();
const positive = () => z.number().positive().optional();
/** A choice that changes no shape, and of which there is one that Mimi was released with. */
const only = (value: string | number | boolean) => z.literal(value).optional();
/** Of a file in the same repository, and of none outside it. */
const fileName = () =>
  z
    .string()
    .regex(/^\w[\w.@-]*(\/\w[\w.@-]*)*$/)
    .nullish();

const anyConfig = () =>
  z.object({
    model_type: z.string().optional(),
    mimi_name: fileName(),
    mimi_config_name: fileName(),
  });

const transformersConfig = () =>
  z.object({
    num_attention_heads: count(256),
    sliding_window: count(MAX_WINDOW),
    rope_theta: positive(),
    rope_parameters: z.object({ rope_theta: positive(), rope_type: only('default') }).nullish(),
    norm_eps: positive(),
    sampling_rate: only(24_000),
    hidden_act: only('gelu'),
    pad_mode: only('constant'),
    trim_right_ratio: only(1),
    use_causal_conv: only(true),
    use_conv_shortcut: only(false),
    attention_bias: only(false),
    num_semantic_quantizers: only(1),
  });

const kyutaiConfig = () =>
  z.object({
    sample_rate: only(24_000),
    seanet: z
      .object({ activation: only('ELU'), pad_mode: only('constant'), true_skip: only(true) })
      .optional(),
    transformer: z.object({
      num_heads: count(256),
      context: count(MAX_WINDOW),
      max_period: positive(),
      positional_embedding: only('rope'),
      norm: only('layer_norm'),
    }),
  });

async function readJson<Shape>(
  files: ModelFiles,
  name: string,
  schema: z.ZodType<Shape>,
): Promise<Shape> {
  const refusal = (cause: string): Error =>
    new Error(
      `${files.origin}: ${name} ${cause}; use the files of kyutai/mimi, or ones like them.`,
    );
  const source = await files.open(name);
  if (source.size > MAX_CONFIG_BYTES) throw refusal('is too large for a configuration');
  const text = new TextDecoder().decode(await source.slice(0, source.size).arrayBuffer());
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw refusal('is not JSON');
  }
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  throw refusal(`has an unsupported ${error.issues[0].path.join('.') || 'form'}`);
}

/** A repository of Mimi alone, as `transformers` saves it, or one of Moshi or PersonaPlex. */
export async function findMimi(
  files: ModelFiles,
  given?: string,
): Promise<{ file: string; settings?: MimiSettings }> {
  const hasConfig = await files.has('config.json');
  const config = hasConfig ? await readJson(files, 'config.json', anyConfig()) : {};
  const isAlone = config.model_type === 'mimi';
  const inside = config.mimi_name ?? KYUTAI_FILE;
  // Another model's weights may be many gigabytes, so they are not even opened.
  const names = isAlone ? [TRANSFORMERS_FILE, inside] : [inside];
  if (!isAlone && !config.model_type && !config.mimi_name) names.push(TRANSFORMERS_FILE);

  for (const file of given ? [given] : names) {
    if (!(await files.has(file))) continue;
    const own = config.mimi_config_name ?? 'mimi_config.json';
    if (isAlone) return { file, settings: await transformersSettings(files) };
    if (!config.mimi_config_name && !(await files.has(own))) return { file };
    return { file, settings: await kyutaiSettings(files, own) };
  }
  throw new Error(
    `${files.origin} has no ${given ?? names.join(' or ')}; give Mimi's own files, such as kyutai/mimi, or those of Moshi or PersonaPlex.`,
  );
}

async function transformersSettings(files: ModelFiles): Promise<MimiSettings> {
  const config = await readJson(files, 'config.json', transformersConfig());
  const { heads, window, ropeBase, normEpsilon } = PUBLISHED.settings;
  return {
    heads: config.num_attention_heads ?? heads,
    window: config.sliding_window ?? window,
    ropeBase: config.rope_parameters?.rope_theta ?? config.rope_theta ?? ropeBase,
    normEpsilon: config.norm_eps ?? normEpsilon,
  };
}

async function kyutaiSettings(files: ModelFiles, name: string): Promise<MimiSettings> {
  const { transformer } = await readJson(files, name, kyutaiConfig());
  const { heads, window, ropeBase, normEpsilon } = PUBLISHED.settings;
  return {
    heads: transformer.num_heads ?? heads,
    window: transformer.context ?? window,
    ropeBase: transformer.max_period ?? ropeBase,
    normEpsilon,
  };
}
