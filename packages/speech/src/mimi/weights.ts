// Reads Mimi's weights a tensor at a time, and lays them out as its layers take them.
import { openSafetensors, streamMatrix, type Device, type Precision } from '@dyad/core-tensor';
import type { Shape, Tensor } from '@dyad/core-tensor';
import type { ModelFiles } from '../files/model-files.js';
import { Checkpoint } from './checkpoint.js';
import type { DecoderWeights, EncoderWeights } from './codec.js';
import { findMimi, PUBLISHED, type MimiConfig, type MimiSettings } from './config.js';
import type { ResidualQuantizer } from './quantizer.js';
import type { Conv, Matrix, Residual, Seanet, TransposedConv } from './seanet.js';
import type { Branch, Layer } from './transformer.js';

export interface MimiOptions {
  /** How many codes a frame has. 8 by default, as Moshi has it; the released model holds 32. */
  codebooks?: number;
  /** False leaves out the half that makes audio, and half of the memory. */
  decoder?: boolean;
  /** How the matrices are stored on the device. Any but the default, `f32`, changes some codes. */
  precision?: Precision;
  /** The name of the weights' file, if it is not a published one. */
  file?: string;
  signal?: AbortSignal;
}

export interface MimiWeights {
  config: MimiConfig;
  encoder: EncoderWeights;
  decoder?: DecoderWeights;
  dispose(): void;
}

/** Of the encoder's stages. The decoder's are the same, backwards. */
const STRIDES = [4, 5, 6, 8];
const LEAST_USAGE = 1e-5;

const codebookName = (chain: string, index: number): string =>
  `quantizer.${chain}.vq.layers.${index}._codebook`;
const layerName = (side: string, index: number): string =>
  `${side}_transformer.transformer.layers.${index}`;

export async function loadWeights(
  device: Device,
  files: ModelFiles,
  options: MimiOptions,
): Promise<MimiWeights> {
  const { file, settings } = await findMimi(files, options.file);
  const label = `${file} of ${files.origin}`;
  const stored = await openSafetensors(await files.open(file)).catch((error: Error) => {
    throw new Error(`${label}: ${error.message}`, { cause: error });
  });
  const checkpoint = new Checkpoint(stored, label);
  const config = configOf(checkpoint, settings, options.codebooks);
  const reader = new Reader(device, checkpoint, config, options);
  const dispose = (): void => reader.made.forEach((weight) => weight.dispose());
  try {
    const encoder = await reader.encoder();
    const decoder = options.decoder === false ? undefined : await reader.decoder(encoder.quantizer);
    return { config, encoder, decoder, dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}

function configOf(checkpoint: Checkpoint, given?: MimiSettings, codebooks = 8): MimiConfig {
  const count = (nameOf: (index: number) => string): number => {
    let index = 0;
    while (checkpoint.has(nameOf(index))) index++;
    return index;
  };
  const width = checkpoint.length(`${layerName('encoder', 0)}.norm1.weight`, 0);
  const layers = count((index) => `${layerName('encoder', index)}.norm1.weight`);
  const codebookSize = checkpoint.length(`${codebookName('rvq_first', 0)}.embedding_sum`, 0);
  const stored = 1 + count((index) => `${codebookName('rvq_rest', index)}.embedding_sum`);
  if (!Number.isInteger(codebooks) || codebooks < 1 || codebooks > stored) {
    throw new Error(`This Mimi has ${stored} codebooks; ask for 1 to ${stored}, not ${codebooks}.`);
  }
  if (!given && width !== PUBLISHED.width) {
    throw new Error(
      `This Mimi is ${width} wide, unlike the released one, so its heads and window are unknown; put its config.json or mimi_config.json beside it.`,
    );
  }
  const settings = given ?? PUBLISHED.settings;
  if (width % (2 * settings.heads) !== 0) {
    throw checkpoint.refusal(`${settings.heads} heads do not fit its width of ${width}`);
  }
  return { ...settings, width, layers, codebooks, codebookSize };
}

/** One after another, so that the host holds one tensor at a time. */
async function each<Item>(count: number, read: (index: number) => Promise<Item>): Promise<Item[]> {
  const items: Item[] = [];
  while (items.length < count) items.push(await read(items.length));
  return items;
}

/** The values at `strides` from `start` on, in the row-major order of a `shape` of four axes. */
function gather(values: Float32Array, shape: Shape, strides: number[], start = 0): Float32Array {
  const result = new Float32Array(values.length);
  let at = 0;
  for (let a = 0; a < shape[0]; a++)
    for (let b = 0; b < shape[1]; b++)
      for (let c = 0; c < shape[2]; c++) {
        const first = start + a * strides[0] + b * strides[1] + c * strides[2];
        for (let d = 0; d < shape[3]; d++) result[at++] = values[first + d * strides[3]];
      }
  return result;
}

/**
 * PyTorch's transposed [channels, outputs, 2 * factor] -> [factor, outputs, 2, channels]. The
 * older of two inputs reaches the present with the second half of the kernel.
 */
function untranspose(values: Float32Array, [channels, outputs, taps]: Shape): Float32Array {
  const factor = taps / 2;
  const strides = [1, taps, -factor, outputs * taps];
  return gather(values, [factor, outputs, 2, channels], strides, factor);
}

class Reader {
  readonly made: Matrix[] = [];
  /** The channels next to the audio. Each stage away from it doubles them. */
  private readonly filters: number;

  constructor(
    private readonly device: Device,
    private readonly checkpoint: Checkpoint,
    private readonly config: MimiConfig,
    private readonly options: MimiOptions,
  ) {
    this.filters = checkpoint.length('encoder.model.0.conv.conv.weight', 0);
  }

  async encoder(): Promise<EncoderWeights> {
    const { width, codebooks } = this.config;
    const name = (index: number): string => `encoder.model.${index}`;
    const seanet: Seanet<Conv> = {
      first: await this.conv(name(0), [this.filters, 1, 7]),
      stages: await each(STRIDES.length, async (stage) => {
        const [channels, stride] = [this.filters << stage, STRIDES[stage]];
        const shape = [2 * channels, channels, 2 * stride];
        return {
          residual: await this.residual(name(3 * stage + 1), channels),
          resample: await this.conv(name(3 * stage + 3), shape, stride),
        };
      }),
      last: await this.conv(name(14), [width, this.filters << STRIDES.length, 3]),
    };
    return {
      seanet,
      layers: await this.layers('encoder'),
      downsample: await this.unbiasedConv('downsample.conv', [width, width, 4], 2),
      quantizer: [
        await this.quantizer('rvq_first', 1),
        ...(codebooks > 1 ? [await this.quantizer('rvq_rest', codebooks - 1)] : []),
      ],
    };
  }

  async decoder(quantizer: ResidualQuantizer[]): Promise<DecoderWeights> {
    const { width } = this.config;
    const name = (index: number): string => `decoder.model.${index}`;
    const widest = this.filters << STRIDES.length;
    const seanet: Seanet<TransposedConv> = {
      first: await this.conv(name(0), [widest, width, 7]),
      stages: await each(STRIDES.length, async (stage) => {
        const [channels, stride] = [widest >> (stage + 1), STRIDES[STRIDES.length - 1 - stage]];
        const shape = [2 * channels, channels, 2 * stride];
        return {
          resample: await this.transposedConv(name(3 * stage + 2), shape),
          residual: await this.residual(name(3 * stage + 3), channels),
        };
      }),
      last: await this.conv(name(14), [1, this.filters, 3]),
    };
    const depthwise = [width, 1, 4];
    const upsample = await this.read('upsample.convtr.convtr.convtr.weight', depthwise);
    return {
      quantizer,
      upsample: this.tensor(untranspose(upsample, depthwise), [2, 2, width]),
      layers: await this.layers('decoder'),
      seanet,
    };
  }

  private async unbiasedConv(name: string, shape: Shape, stride: number): Promise<Conv> {
    const [outputs, channels, taps] = shape;
    const stored = await this.read(`${name}.conv.conv.weight`, shape);
    const values = gather(stored, [1, outputs, taps, channels], [0, channels * taps, 1, taps]);
    return { weight: await this.matrix(values, outputs), channels, taps, stride };
  }

  private async conv(name: string, shape: Shape, stride = 1): Promise<Conv> {
    const conv = await this.unbiasedConv(name, shape, stride);
    return { ...conv, bias: await this.vector(`${name}.conv.conv.bias`, shape[0]) };
  }

  private async transposedConv(name: string, shape: Shape): Promise<TransposedConv> {
    const [channels, outputs, factor] = [shape[0], shape[1], shape[2] / 2];
    const values = untranspose(await this.read(`${name}.convtr.convtr.weight`, shape), shape);
    const bias = await this.read(`${name}.convtr.convtr.bias`, [outputs]);
    return {
      weight: await this.matrix(values, factor * outputs),
      bias: this.tensor(new Float32Array(factor * outputs).map((_, i) => bias[i % outputs])),
      channels,
      taps: 2,
      stride: 1,
      factor,
    };
  }

  private async residual(name: string, channels: number): Promise<Residual> {
    const half = channels >> 1;
    return [
      await this.conv(`${name}.block.1`, [half, channels, 3]),
      await this.conv(`${name}.block.3`, [channels, half, 1]),
    ];
  }

  private layers(side: 'encoder' | 'decoder'): Promise<Layer[]> {
    const { width, heads, layers } = this.config;
    return each(layers, async (index) => {
      const name = layerName(side, index);
      const hidden = this.checkpoint.length(`${name}.linear1.weight`, 0);
      const branch = async (
        n: 1 | 2,
        input: Float32Array,
        output: Float32Array,
      ): Promise<Branch> => ({
        norm: [
          await this.vector(`${name}.norm${n}.weight`, width),
          await this.vector(`${name}.norm${n}.bias`, width),
        ],
        input: await this.matrix(input, input.length / width),
        output: await this.matrix(output, width),
        scale: await this.vector(`${name}.layer_scale_${n}.scale`, width),
      });
      return {
        attention: await branch(
          1,
          await this.checkpoint.readAttention(`${name}.self_attn`, width, heads),
          await this.read(`${name}.self_attn.out_proj.weight`, [width, width]),
        ),
        feedForward: await branch(
          2,
          await this.read(`${name}.linear1.weight`, [hidden, width]),
          await this.read(`${name}.linear2.weight`, [width, hidden]),
        ),
      };
    });
  }

  private async quantizer(chain: string, count: number): Promise<ResidualQuantizer> {
    const { width, codebookSize } = this.config;
    const codeWidth = this.checkpoint.length(`quantizer.${chain}.input_proj.weight`, 0);
    const projection = async (side: string, shape: Shape): Promise<Tensor> =>
      this.tensor(await this.read(`quantizer.${chain}.${side}_proj.weight`, [...shape, 1]), shape);
    return {
      input: await projection('input', [codeWidth, width]),
      output: await projection('output', [width, codeWidth]),
      // A code is stored as the sum of what was assigned to it in training, and their number.
      codebooks: await each(count, async (index) => {
        const [name, shape] = [codebookName(chain, index), [codebookSize, codeWidth]];
        const codes = await this.read(`${name}.embedding_sum`, shape);
        const usage = await this.read(`${name}.cluster_usage`, [codebookSize]);
        for (let i = 0; i < codes.length; i++)
          codes[i] /= Math.max(usage[Math.floor(i / codeWidth)], LEAST_USAGE);
        return this.tensor(codes, shape);
      }),
    };
  }

  private read(name: string, shape: Shape): Promise<Float32Array> {
    this.options.signal?.throwIfAborted();
    return this.checkpoint.read(name, shape);
  }

  private async vector(name: string, length: number): Promise<Tensor> {
    return this.tensor(await this.read(name, [length]));
  }

  private tensor(values: Float32Array, shape?: Shape): Tensor {
    const tensor = this.device.tensor(values, shape).keep();
    this.made.push(tensor);
    return tensor;
  }

  private async matrix(values: Float32Array, rows: number): Promise<Matrix> {
    const { precision = 'f32' } = this.options;
    const width = values.length / rows;
    if (precision === 'f32') return this.tensor(values, [rows, width]);
    const band = async (start: number, end: number): Promise<Float32Array> =>
      values.subarray(start * width, end * width);
    const matrix = await streamMatrix(this.device, [rows, width], band, { precision });
    this.made.push(matrix);
    return matrix;
  }
}
