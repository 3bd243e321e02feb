// What the tower listens to (DyaPlex, Figure 5). The attention kernel stores neither its weights nor,
// on a GPU, its queries, so both are worked out again here from the very inputs and keys that it was given.
import { concat, slice, widenHalves, type Tensor, type TensorData } from '@dyad/core-tensor';
import type { Block } from './blocks.js';
import type { TowerConfig } from './config.js';
import type { BlockCaches, Hearing } from './tower.js';

/** How B's tokens of one frame share their cross-attention among the recent frames of speech. */
export interface SpeechAttention {
  blocks: number;
  heads: number;
  window: number;
  /** [blocks, heads, window] by the age of the speech, newest first. Each head sums to 1. */
  weights: Float32Array;
}

/** Notes the queries of one frame as they pass. */
export class AttentionProbe {
  readonly hearing: Hearing;
  private readonly queries: Tensor[][];

  constructor(
    blocks: readonly Block[],
    hearing: Hearing,
    private readonly caches: BlockCaches[],
  ) {
    this.queries = hearing.map(() => []);
    this.hearing = hearing.map((memory, l) => {
      const { speech } = blocks[l];
      if (!memory || !speech) return undefined;
      return (x, frames) => {
        this.queries[l].push(speech.queries(x, frames));
        return memory(x, frames);
      };
    });
  }

  /** For each block that hears: B's queries, the cached keys and their frame numbers. */
  finish(): Tensor[] {
    return this.caches.flatMap(({ speech }, l) => {
      if (!speech) return [];
      const queries = concat(this.queries[l], 1);
      return [slice(queries, 1, queries.shape[1] / 2), speech.keys, speech.positions];
    });
  }
}

/** From the values of what `AttentionProbe.finish` returned. */
export function weighAttention(config: TowerConfig, probed: TensorData[]): SpeechAttention {
  const { crossHeads: heads, headDim, speechWindow: window } = config;
  const [blocks, width] = [probed.length / 3, heads * headDim];
  const weights = new Float32Array(blocks * heads * window);
  const scores = new Float64Array(window);
  for (let block = 0; block < blocks; block++) {
    // [tokens, width], [window, width] and [window], where -1 is a slot not yet filled.
    const [queries, stored, frames] = probed.slice(3 * block, 3 * block + 3);
    // A packed tower's cache holds pairs of f16.
    const keys = stored instanceof Int32Array ? widenHalves(stored.slice().buffer) : stored;
    const [tokens, now] = [queries.length / width, Math.max(...frames)];
    for (let token = 0; token < tokens; token++) {
      for (let head = 0; head < heads; head++) {
        scores.fill(-Infinity);
        frames.forEach((frame, slot) => {
          if (frame < 0) return;
          let dot = 0;
          for (let i = head * headDim; i < (head + 1) * headDim; i++)
            dot += queries[token * width + i] * keys[slot * width + i];
          scores[now - frame] = dot / Math.sqrt(headDim);
        });
        const peak = Math.max(...scores);
        const odds = scores.map((score) => Math.exp(score - peak));
        const total = tokens * odds.reduce((sum, odd) => sum + odd);
        odds.forEach((odd, age) => (weights[(block * heads + head) * window + age] += odd / total));
      }
    }
  }
  return { blocks, heads, window, weights };
}
