// DyaPlex's motion tower for the peers, as the frame and the training step share it.
import { PRESETS, TokenLayout, type DyaPlexConfig, type TowerConfig } from '@dyad/dyaplex';
import type { Size } from '../harness/settings.js';
import type { Value } from '../peers/ops.js';
import { Weights, type Layers } from './weights.js';

/** The projections that the peers get as one. */
export const STACKED = /motion\.(query|key|value)/;

/** With the paper's decoding, whichever the preset has. */
export function flatConfig(size: Size): DyaPlexConfig {
  const { codec, tower } = PRESETS[size];
  return { codec, tower: { ...tower, decoding: 'flat' } };
}

export function towerWeights(config: DyaPlexConfig): Weights {
  const { blocks, width, heads, crossHeads, headDim, hidden, speechWidth } = config.tower;
  const { tags, stepLength } = new TokenLayout(config);
  const [inner, crossInner] = [heads * headDim, crossHeads * headDim];
  const residual = { gain: (2 * blocks) ** -0.5 };
  const weights = new Weights();
  weights.arrays['embedding.weight'] = weights.noise([tags[1] + 1, width]);
  if (config.tower.slotEmbedding)
    weights.arrays['slots.weight'] = weights.noise([stepLength, width], 0.5);
  weights.blocks(blocks, (block) => {
    for (const part of ['motion', 'speech', 'feed_forward'])
      weights.norm(`${block}${part}.norm`, width);
    for (const part of ['query', 'key', 'value'])
      weights.linear(`${block}motion.${part}`, width, inner);
    weights.linear(`${block}motion.output`, inner, width, residual);
    weights.linear(`${block}speech.query`, width, crossInner);
    weights.linear(`${block}speech.key`, speechWidth, crossInner, { bias: true });
    weights.linear(`${block}speech.value`, speechWidth, crossInner);
    weights.linear(`${block}speech.output`, crossInner, width, residual);
    weights.linear(`${block}feed_forward.gate`, width, hidden);
    weights.linear(`${block}feed_forward.up`, width, hidden);
    weights.linear(`${block}feed_forward.output`, hidden, width, residual);
  });
  weights.norm('norm', width);
  weights.linear('head', width, tags[0]);
  weights.linear('voice', width, 1, { bias: true });
  return weights;
}

/** Block l's keys and values of `speech`, with their heads apart. It reads the rotation "frames". */
export function listen(layers: Layers, config: TowerConfig, speech: Value, l: number): Value[] {
  const { ops } = layers;
  const keys = ops.rope(layers.linear(`blocks.${l}.speech.key`, speech), layers.rotation('frames'));
  const values = layers.linear(`blocks.${l}.speech.value`, speech);
  return [keys, values].map((x) => ops.splitHeads(x, config.crossHeads));
}

/** How block l attends. */
export interface Attending {
  motion(qkv: Value, l: number): Value;
  speech(queries: Value, l: number): Value;
}

/** Embedded tokens -> their final states. It reads the rotation "times", and the slots' `places`. */
export function passTower(layers: Layers, config: TowerConfig, x: Value, attend: Attending): Value {
  const { ops, state } = layers;
  if (config.slotEmbedding) x = ops.add(x, ops.take(layers.weight('slots'), state.places));
  let normed = ops.rmsNorm(x, layers.weight('blocks.0.motion.norm'));
  const join = (branch: Value, nextNorm: string): void => {
    [x, normed] = ops.addAndNorm(x, branch, layers.weight(nextNorm));
  };
  for (let l = 0; l < config.blocks; l++) {
    const block = `blocks.${l}`;
    const past = attend.motion(layers.linear(`${block}.motion.qkv`, normed), l);
    join(layers.linear(`${block}.motion.output`, past), `${block}.speech.norm`);
    const queries = layers.linear(`${block}.speech.query`, normed);
    const heard = attend.speech(ops.rope(queries, layers.rotation('times')), l);
    join(layers.linear(`${block}.speech.output`, heard), `${block}.feed_forward.norm`);
    const next = l + 1 < config.blocks ? `blocks.${l + 1}.motion.norm` : 'norm';
    join(layers.feedForward(`${block}.feed_forward`, normed), next);
  }
  return normed;
}
