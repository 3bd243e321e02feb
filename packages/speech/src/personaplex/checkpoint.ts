// A checkpoint in one file or in shards, of which only the headers are read.
import { encodeSafetensors, openSafetensors } from '@dyad/core-tensor';
import type { HostTensor, SafetensorsFile } from '@dyad/core-tensor';
import * as z from 'zod/mini';
import { filesOf, type ModelFiles } from '../files/model-files.js';
import { PUBLISHED, type PersonaPlexConfig, type Settings } from './config.js';
import type { TransformerConfig } from './config.js';
import { countWhile, kyutaiNaming, transformersNaming } from './names.js';
import type { Block, Naming, Slab } from './names.js';
import { fileName, readJson } from './read.js';
import { CODEBOOKS, STREAMS } from './streams.js';

/** `transformers` keeps Mimi among the language model's weights. */
export const MIMI_PREFIX = 'audio_encoder.';

/** The files that hold the weights. */
async function findShards(files: ModelFiles, { weightsFile }: Settings): Promise<string[]> {
  const index = `${weightsFile}.index.json`;
  if ((await files.has(weightsFile)) || !(await files.has(index))) return [weightsFile];
  const schema = z.object({ weight_map: z.record(z.string(), fileName()) });
  return [...new Set(Object.values((await readJson(files, index, schema)).weight_map))];
}

export class Checkpoint {
  readonly naming: Naming;
  readonly config: PersonaPlexConfig;

  static async open(files: ModelFiles, settings: Settings): Promise<Checkpoint> {
    const homes = new Map<string, SafetensorsFile>();
    for (const shard of await findShards(files, settings)) {
      const file = await openSafetensors(await files.open(shard)).catch((cause: Error) => {
        throw new Error(`${files.origin}: ${shard}: ${cause.message}`, { cause });
      });
      for (const tensor of file.tensors.keys()) homes.set(tensor, file);
    }
    return new Checkpoint(files.origin, homes, settings);
  }

  private constructor(
    private readonly origin: string,
    /** The file of each tensor. */
    readonly homes: ReadonlyMap<string, SafetensorsFile>,
    settings: Settings,
  ) {
    const has = (tensor: string): boolean => homes.has(tensor);
    const naming = (has('decoder.lm_head.weight') ? transformersNaming : kyutaiNaming)(has);
    const streams = countWhile((stream) => has(naming.table(stream)[0]));
    if (streams !== STREAMS) throw this.refusal(`has ${streams} streams and not ${STREAMS}`);
    const { depthSteps, rotatesHalves } = naming;
    if (depthSteps !== CODEBOOKS && depthSteps !== 2 * CODEBOOKS)
      throw this.refusal(`has ${depthSteps} depth steps and not 8 or 16`);

    const { window, ropeBase, normEpsilon, heads, depthHeads } = settings;
    this.naming = naming;
    this.config = {
      temporal: this.measure(naming.block, heads, PUBLISHED.temporal),
      depth: this.measure((layer) => naming.depthBlock(layer, 0), depthHeads, PUBLISHED.depth),
      depthSteps,
      textTokens: this.locate(naming.textHead).shape[0],
      codebookSize: this.locate(naming.depthHead(0)).shape[0],
      window,
      ropeBase,
      rotatesHalves,
      normEpsilon,
    };
  }

  /** All axes but the last count as rows. */
  locate([tensor, index, of]: Slab): {
    file: SafetensorsFile;
    rows: [start: number, end: number];
    shape: [rows: number, width: number];
  } {
    const file = this.homes.get(tensor);
    const axes = file?.tensors.get(tensor)?.shape;
    if (!file || !axes) throw this.refusal(`has no tensor "${tensor}"`);
    const rows = axes.slice(0, -1).reduce((product, length) => product * length, 1) / of;
    return { file, rows: [index * rows, (index + 1) * rows], shape: [rows, axes.at(-1) ?? 1] };
  }

  /** The Mimi that lies among the weights, as the files that it would have alone. */
  async mimiFiles(config: object): Promise<ModelFiles> {
    const tensors: Record<string, HostTensor> = {};
    for (const [name, file] of this.homes) {
      if (name.startsWith(MIMI_PREFIX))
        tensors[name.slice(MIMI_PREFIX.length)] = await file.read(name);
    }
    const json = new Blob([JSON.stringify({ ...config, model_type: 'mimi' })]);
    return filesOf(
      { 'config.json': json, 'model.safetensors': encodeSafetensors(tensors) },
      this.origin,
    );
  }

  refusal(cause: string): Error {
    return new Error(
      `The checkpoint in ${this.origin} ${cause}; give PersonaPlex or Moshi, in F32, F16 or BF16.`,
    );
  }

  private measure(
    block: (layer: number) => Block<Slab, Slab>,
    stated: number | undefined,
    published: { width: number; heads: number },
  ): TransformerConfig {
    const layers = countWhile((layer) => this.homes.has(block(layer).down[0]));
    const [width, hidden] = this.locate(block(0).down).shape;
    const heads = stated ?? (width === published.width ? published.heads : undefined);
    if (heads && width % (2 * heads) === 0) return { layers, width, heads, hidden };
    throw new Error(
      `${this.origin} has no config.json with a number of heads that suits a width of ${width}; put the model's own beside its weights.`,
    );
  }
}
