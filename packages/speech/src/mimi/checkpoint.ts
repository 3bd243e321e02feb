// A checkpoint under Kyutai's names, however it was saved.
import { concat } from '@dyad/audio';
import type { SafetensorsFile, Shape } from '@dyad/core-tensor';

/** From Kyutai's names to those of `transformers`. */
const RENAMES: [RegExp, string][] = [
  [/\.(model|transformer\.layers)\./, '.layers.'],
  [/(\.conv|\.convtr)+\./, '.conv.'],
  [/\.out_proj\./, '.o_proj.'],
  [/\.linear(\d)\./, '.mlp.fc$1.'],
  [/\.norm1\./, '.input_layernorm.'],
  [/\.norm2\./, '.post_attention_layernorm.'],
  [/\.layer_scale_1\./, '.self_attn_layer_scale.'],
  [/\.layer_scale_2\./, '.mlp_layer_scale.'],
  [/\.rvq_first\./, '.semantic_residual_vector_quantizer.'],
  [/\.rvq_rest\./, '.acoustic_residual_vector_quantizer.'],
  [/\.vq\.(.*)\._codebook\./, '.$1.codebook.'],
  [/\.embedding_sum$/, '.embed_sum'],
];

/** How versions of the `moshi` package spell what its first called `in_proj_weight` and `out_proj`. */
const RESPELLINGS: [RegExp, string][] = [
  [/\.in_proj_weight$/, '.in_proj.weight'],
  [/\.in_proj_weight$/, '.in_projs.0.weight'],
  [/\.out_proj\./, '.out_projs.0.'],
];

export class Checkpoint {
  constructor(
    private readonly file: SafetensorsFile,
    private readonly label: string,
  ) {}

  has(name: string): boolean {
    return this.spelling(name) !== undefined;
  }

  /** The length of one axis of a tensor. */
  length(name: string, axis: number): number {
    const { stored, shape } = this.find(name);
    if (shape[axis] > 0) return shape[axis];
    throw this.refusal(`${stored} has the shape [${shape.join(', ')}]`);
  }

  async read(name: string, expected: Shape): Promise<Float32Array> {
    const { stored, shape, dtype } = this.find(name);
    if (`${shape}` !== `${expected}`) {
      throw this.refusal(`${stored} is [${shape.join(', ')}], not [${expected.join(', ')}]`);
    }
    const { data } = await this.file.read(stored);
    if (!(data instanceof Float32Array)) throw this.refusal(`${stored} is ${dtype}, not floats`);
    if (!areFinite(data)) throw this.refusal(`${stored} holds NaN or infinity`);
    return data;
  }

  /** [3 * width, width]: the rows of the queries, the keys and the values. */
  async readAttention(prefix: string, width: number, heads: number): Promise<Float32Array> {
    const joined = `${prefix}.in_proj_weight`;
    if (!this.has(`${prefix}.q_proj.weight`)) return this.read(joined, [3 * width, width]);
    const part = (name: string): Promise<Float32Array> =>
      this.read(`${prefix}.${name}_proj.weight`, [width, width]);
    const [q, k, v] = [await part('q'), await part('k'), await part('v')];
    return concat([interleave(q, width, heads), interleave(k, width, heads), v]);
  }

  refusal(cause: string): Error {
    return new Error(`${this.label} is not a Mimi that can be run (${cause}); use kyutai/mimi.`);
  }

  private spelling(name: string): string | undefined {
    const renamed = RENAMES.reduce((text, rename) => text.replace(...rename), name);
    const respelt = RESPELLINGS.map((respelling) => name.replace(...respelling));
    return [name, renamed, ...respelt].find((stored) => this.file.tensors.has(stored));
  }

  private find(name: string): { stored: string; shape: Shape; dtype: string } {
    const stored = this.spelling(name) ?? name;
    const tensor = this.file.tensors.get(stored);
    if (!tensor) throw this.refusal(`it has no ${name} under either naming`);
    return { stored, shape: tensor.shape, dtype: tensor.dtype };
  }
}

function areFinite(values: Float32Array): boolean {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return Number.isFinite(total);
}

/** `transformers` turns row j of a head with row j + half. Kyutai, and `rope`, turn neighbours. */
function interleave(weight: Float32Array, width: number, heads: number): Float32Array {
  const half = width / heads / 2;
  const result = new Float32Array(weight.length);
  for (let row = 0; row < width; row++) {
    const j = row % (2 * half);
    const source = row - j + (j >> 1) + (j % 2) * half;
    result.set(weight.subarray(source * width, (source + 1) * width), row * width);
  }
  return result;
}
