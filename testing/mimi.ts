// A tiny Mimi with random weights, as the files that `Mimi.load` reads.
import { encodeSafetensors, type HostTensor } from '@dyad/core-tensor';
import { seeded } from './seeded.js';

export interface TinyMimi {
  seed?: number;
  width?: number;
  layers?: number;
  /** In steps of 40 ms. */
  window?: number;
  codebooks?: number;
  codebookSize?: number;
}

const [FILTERS, HEADS, CODE_WIDTH] = [2, 2, 8];

/**
 * By name: the weights as Moshi's and PersonaPlex's repositories hold them, and their configuration.
 * Give them to `filesOf`, or write them to a folder.
 */
export function tinyMimiFiles(sizes: TinyMimi = {}): Record<string, Uint8Array> {
  const { seed = 1, width = 16, layers = 2, window = 10 } = sizes;
  const { codebooks = 8, codebookSize = 2048 } = sizes;
  const random = seeded(seed);
  const tensors: Record<string, HostTensor> = {};
  const draw = (name: string, shape: number[], bound: number, centre = 0): void => {
    const size = shape.reduce((product, length) => product * length);
    const data = new Float32Array(size).map(() => centre + bound * (2 * random() - 1));
    tensors[name] = { shape, data };
  };
  // Weights keep a signal's size and biases are small, so that codes follow the audio.
  const weight = (name: string, shape: number[], inputs = shape[1] * (shape[2] ?? 1)): void =>
    draw(name, shape, Math.sqrt(3 / inputs));
  const conv = (name: string, shape: number[]): void => {
    weight(`${name}.conv.conv.weight`, shape);
    draw(`${name}.conv.conv.bias`, [shape[0]], 0.002);
  };
  const residual = (name: string, channels: number): void => {
    conv(`${name}.block.1`, [channels / 2, channels, 3]);
    conv(`${name}.block.3`, [channels, channels / 2, 1]);
  };

  conv('encoder.model.0', [FILTERS, 1, 7]);
  conv('encoder.model.14', [width, 16 * FILTERS, 3]);
  conv('decoder.model.0', [16 * FILTERS, width, 7]);
  conv('decoder.model.14', [1, FILTERS, 3]);
  // Audio of an ordinary level, from latents of about 1.
  draw('decoder.model.14.conv.conv.weight', [1, FILTERS, 3], 0.02);
  for (const [stage, stride] of [4, 5, 6, 8].entries()) {
    const channels = FILTERS << stage;
    const shape = [2 * channels, channels, 2 * stride];
    residual(`encoder.model.${3 * stage + 1}`, channels);
    conv(`encoder.model.${3 * stage + 3}`, shape);
    weight(`decoder.model.${11 - 3 * stage}.convtr.convtr.weight`, shape, 4 * channels);
    draw(`decoder.model.${11 - 3 * stage}.convtr.convtr.bias`, [channels], 0.002);
    residual(`decoder.model.${12 - 3 * stage}`, channels);
  }
  weight('downsample.conv.conv.conv.weight', [width, width, 4]);
  weight('upsample.convtr.convtr.convtr.weight', [width, 1, 4], 2);

  for (const side of ['encoder', 'decoder']) {
    for (let index = 0; index < layers; index++) {
      const name = `${side}_transformer.transformer.layers.${index}`;
      weight(`${name}.self_attn.in_proj_weight`, [3 * width, width]);
      weight(`${name}.self_attn.out_proj.weight`, [width, width]);
      weight(`${name}.linear1.weight`, [2 * width, width]);
      weight(`${name}.linear2.weight`, [width, 2 * width]);
      for (const n of [1, 2]) {
        draw(`${name}.norm${n}.weight`, [width], 0.2, 1);
        draw(`${name}.norm${n}.bias`, [width], 0.1);
        draw(`${name}.layer_scale_${n}.scale`, [width], 0.2, 0.6);
      }
    }
  }

  for (const [chain, count] of Object.entries({ rvq_first: 1, rvq_rest: codebooks - 1 })) {
    weight(`quantizer.${chain}.input_proj.weight`, [CODE_WIDTH, width, 1]);
    weight(`quantizer.${chain}.output_proj.weight`, [width, CODE_WIDTH, 1]);
    for (let index = 0; index < count; index++) {
      const name = `quantizer.${chain}.vq.layers.${index}._codebook`;
      draw(`${name}.embedding_sum`, [codebookSize, CODE_WIDTH], 1.5 * 0.6 ** index);
      draw(`${name}.cluster_usage`, [codebookSize], 0.2, 1);
    }
  }

  const config = { transformer: { num_heads: HEADS, context: window } };
  return {
    'tokenizer-e351c8d8-checkpoint125.safetensors': encodeSafetensors(tensors),
    'mimi_config.json': new TextEncoder().encode(JSON.stringify(config)),
  };
}
