// A tiny PersonaPlex with random weights, as the files that `PersonaPlex.load` reads.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { encodeSafetensors } from '@dyad/core-tensor';
import { tinyMimiFiles } from './mimi.js';
import { noise } from './seeded.js';

const FIXTURES = new URL('../packages/speech/test/fixtures/personaplex/', import.meta.url);

export interface ModelSizes {
  temporal: { layers: number; width: number; hidden: number };
  depth: { layers: number; width: number; hidden: number };
  depthSteps: number;
  textTokens: number;
}

/** The names and shapes of the published checkpoints, at any size. */
export function publishedShapes(sizes: ModelSizes): Map<string, number[]> {
  const { temporal, depth, depthSteps, textTokens } = sizes;
  const shapes = new Map<string, number[]>();
  const weight = (name: string, ...shape: number[]) => shapes.set(`${name}.weight`, shape);
  const stack = (name: string, { layers, width, hidden }: ModelSizes['depth'], steps: number) => {
    for (let layer = 0; layer < layers; layer++) {
      const at = `${name}.layers.${layer}`;
      shapes.set(`${at}.self_attn.in_proj_weight`, [steps * 3 * width, width]);
      weight(`${at}.self_attn.out_proj`, steps * width, width);
      for (const n of [1, 2]) shapes.set(`${at}.norm${n}.alpha`, [1, 1, width]);
      for (let step = 0; step < steps; step++) {
        const gating = steps > 1 ? `${at}.gating.${step}` : `${at}.gating`;
        weight(`${gating}.linear_in`, 2 * hidden, width);
        weight(`${gating}.linear_out`, width, hidden);
      }
    }
  };
  weight('text_emb', textTokens + 1, temporal.width);
  for (let stream = 0; stream < 16; stream++) weight(`emb.${stream}`, 2049, temporal.width);
  stack('transformer', temporal, 1);
  shapes.set('out_norm.alpha', [1, 1, temporal.width]);
  weight('text_linear', textTokens, temporal.width);
  weight('depformer_text_emb', textTokens + 1, depth.width);
  stack('depformer', depth, depthSteps);
  for (let step = 0; step < depthSteps; step++) {
    if (step > 0) weight(`depformer_emb.${step - 1}`, 2049, depth.width);
    weight(`depformer_in.${step}`, depth.width, temporal.width);
    weight(`linears.${step}`, 2048, depth.width);
  }
  return shapes;
}

export interface TinyPersonaPlex {
  /** With 0 and the default sizes, the weights are those of python/fixtures/personaplex.py. */
  seed?: number;
  layers?: number;
  /** In frames. */
  window?: number;
  /** 8 makes a Moshi, which has no voices and no prompt. */
  depthSteps?: 8 | 16;
}

/** By name, with Mimi, a tokenizer, and the voices NATF2 and NATM0. The states are 32 wide. */
export function tinyPersonaPlexFiles(options: TinyPersonaPlex = {}): Record<string, Uint8Array> {
  const { seed = 0, layers = 2, window = 64, depthSteps = 16 } = options;
  const shapes = publishedShapes({
    temporal: { layers, width: 32, hidden: 32 },
    depth: { layers: 2, width: 16, hidden: 16 },
    depthSteps,
    textTokens: 400,
  });
  const tensors = Array.from(shapes, ([name, shape]) => {
    const values = noise(
      (crc32(name) % 2 ** 16) + seed,
      shape.reduce((a, b) => a * b),
    );
    const scale = /emb|norm/.test(name) ? 1 : 4 / Math.sqrt(shape[shape.length - 1]);
    const centre = name.includes('norm') ? 1 : 0;
    return [name, { shape, data: new Float32Array(values.map((x) => centre + scale * x)) }];
  });
  const config = { model_type: 'moshi', num_heads: 2, depformer_num_heads: 4, context: window };
  const copied = ['tokenizer_spm_32k_3.model', ...(depthSteps === 16 ? ['voices.tgz'] : [])];
  return {
    ...tinyMimiFiles(),
    ...Object.fromEntries(copied.map((name) => [name, readFileSync(new URL(name, FIXTURES))])),
    'config.json': new TextEncoder().encode(JSON.stringify(config)),
    'model.safetensors': encodeSafetensors(Object.fromEntries(tensors)),
  };
}

/** Writes those files, and gives `folder` back. */
export function writeTinyPersonaPlex(folder: string, options?: TinyPersonaPlex): string {
  mkdirSync(folder, { recursive: true });
  for (const [name, bytes] of Object.entries(tinyPersonaPlexFiles(options)))
    writeFileSync(join(folder, name), bytes);
  return folder;
}
