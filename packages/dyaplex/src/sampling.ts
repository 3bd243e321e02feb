// What flat decoding and depth decoding have in common: how a stream asks for a frame, and one draw.
import { reshape, sample, type Tensor } from '@dyad/core-tensor';
import type { CodeSlot } from './layout.js';
import type { DyaPlex } from './model.js';
import type { BlockCaches, Hearing } from './tower.js';

export interface Sampling {
  /** One seed always gives the same motion on one device. 0 by default. */
  seed?: number;
  /** Lower is calmer and more repetitive. The model's own by default. */
  temperature?: number;
  /** Draws only among this many likeliest codes; 0 keeps all. The model's own by default. */
  topK?: number;
}

export interface SamplerSetting {
  model: DyaPlex;
  sampling: Sampling;
  caches: BlockCaches[];
  /** Frees the resource when the stream closes. */
  own: <Resource extends { dispose(): void }>(resource: Resource) => Resource;
}

/**
 * The int32 tokens [stepLength] of the frame with this number [1]. A's are drawn too, unless
 * `partner` gives those that follow A's tag [slots].
 */
export type FrameSampler = (frame: Tensor, hearing: Hearing, partner?: Tensor) => Tensor;

/**
 * Equation 5: the token [1] that follows a state [1, 1, width], at the place `counter` [1] in the
 * conversation. Computing only the band's logits is the band mask.
 */
export function draw(
  { model: { tower, config }, sampling }: SamplerSetting,
  state: Tensor,
  { band }: CodeSlot,
  counter: Tensor,
): Tensor {
  const { seed = 0, temperature = config.tower.temperature, topK = config.tower.topK } = sampling;
  const options = { seed, temperature, counter, topK: topK || undefined, firstToken: band[0] };
  return reshape(sample(tower.logits.forward(state, { band }), options), [1]);
}
