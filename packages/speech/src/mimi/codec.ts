// Mimi, from tensors to tensors:
//   audio -> SEANet -> transformer -> downsample -> quantiser -> codes
//   codes -> quantiser -> upsample -> transformer -> SEANet -> audio
import { reshape, scope, type Tensor } from '@dyad/core-tensor';
import { FRAME_SAMPLES } from '../tower.js';
import type { MimiConfig } from './config.js';
import type { Memory } from './memory.js';
import { dequantize, quantize, type ResidualQuantizer } from './quantizer.js';
import { downsample, seanetDecoder, seanetEncoder, upsample } from './seanet.js';
import type { Conv, Seanet, TransposedConv } from './seanet.js';
import { transformer, type Layer } from './transformer.js';

export interface EncoderWeights {
  seanet: Seanet<Conv>;
  layers: Layer[];
  downsample: Conv;
  quantizer: ResidualQuantizer[];
}

export interface DecoderWeights {
  quantizer: ResidualQuantizer[];
  upsample: Tensor;
  layers: Layer[];
  seanet: Seanet<TransposedConv>;
}

/** One half of Mimi, with the past of one stream. */
export interface MimiHalf<Output> {
  /** Takes the next frames. It only calls kernels, so it may be part of a recording. */
  step(input: Tensor): Output;
  /** Forgets the past. Recordings of `step` stay good. */
  reset(): void;
  /** Frees the past. The weights stay. */
  dispose(): void;
}

export interface Encoded {
  /** int32 [batch, frames, codebooks] */
  codes: Tensor;
  /** [batch, frames, width]: what the quantiser is given. */
  latents: Tensor;
  /** [batch, 2 * frames, width] after each layer of the transformer. */
  states: Tensor[];
}

/** Takes [batch, frames * 1920] samples at 24 kHz. */
export type MimiEncoder = MimiHalf<Encoded>;
/** Takes int32 [batch, frames, codebooks], and gives [batch, frames * 1920] samples at 24 kHz. */
export type MimiDecoder = MimiHalf<Tensor>;

export function encoder(memory: Memory, weights: EncoderWeights, config: MimiConfig): MimiEncoder {
  const convolve = seanetEncoder(memory, weights.seanet);
  const attend = transformer(memory, weights.layers, config);
  const halve = downsample(memory, weights.downsample);
  return half(memory, (audio) => {
    expectFrames(memory, audio, 'float32', (frames) => [frames * FRAME_SAMPLES]);
    const states = attend(convolve(reshape(audio, [memory.batch, -1, 1])));
    const latents = halve(states[states.length - 1]);
    return { codes: quantize(weights.quantizer, latents), latents, states };
  });
}

export function decoder(memory: Memory, weights: DecoderWeights, config: MimiConfig): MimiDecoder {
  const double = upsample(memory, weights.upsample);
  const attend = transformer(memory, weights.layers, config);
  const convolve = seanetDecoder(memory, weights.seanet);
  return half(memory, (codes) => {
    expectFrames(memory, codes, 'int32', (frames) => [frames, config.codebooks]);
    const states = attend(double(dequantize(weights.quantizer, codes)));
    return reshape(convolve(states[states.length - 1]), [memory.batch, -1]);
  });
}

const half = <Output>(memory: Memory, step: (input: Tensor) => Output): MimiHalf<Output> => ({
  step: (input) => scope(() => step(input)),
  reset: () => memory.reset(),
  dispose: () => memory.dispose(),
});

/** Checked before any layer runs, so that a refused step leaves the stream as it was. */
function expectFrames(
  { batch, frames }: Memory,
  input: Tensor,
  dtype: string,
  shapeOf: (frames: number) => number[],
): void {
  const describe = (count: number): string => `${dtype}[${[batch, ...shapeOf(count)].join(', ')}]`;
  for (let count = 1; count <= frames; count++) if (`${input}` === describe(count)) return;
  const more = frames > 1 ? `, or whole frames up to ${describe(frames)}` : '';
  throw new Error(`A step of Mimi takes ${describe(1)}${more}, but got ${input}.`);
}
