// Mimi's convolutions, all causal. Each is a `linear` over windows of its input.
import { add, ConvCache, elu, fill, linear, mul, reshape, slice, sum } from '@dyad/core-tensor';
import { copyInto, type PackedMatrix, type Tensor } from '@dyad/core-tensor';
import { chain, type Memory, type Step } from './memory.js';

export type Matrix = Tensor | PackedMatrix;

export interface Conv {
  /** [outputs, taps * channels], oldest tap first. */
  weight: Matrix;
  bias?: Tensor;
  channels: number;
  taps: number;
  stride: number;
}

/**
 * A transposed convolution whose kernel is twice its stride. Only the present input and the one
 * before reach a stride's outputs, so it is a convolution of two taps that makes them all at once.
 */
export interface TransposedConv extends Conv {
  factor: number;
}

export type Residual = [narrow: Conv, widen: Conv];

export interface Seanet<Resampling> {
  first: Conv;
  stages: { residual: Residual; resample: Resampling }[];
  last: Conv;
}

const cacheFor = (memory: Memory, shape: Pick<Conv, 'channels' | 'taps' | 'stride'>): ConvCache =>
  memory.hold(new ConvCache(memory.device, { ...shape, batch: memory.batch }));

function conv(memory: Memory, layer: Conv): Step {
  const cache = layer.taps > 1 ? cacheFor(memory, layer) : undefined;
  return (x) => linear(cache?.slide(x) ?? x, layer.weight, layer.bias);
}

function transposedConv(memory: Memory, layer: TransposedConv): Step {
  const step = conv(memory, layer);
  return (x) => reshape(step(x), [memory.batch, x.shape[1] * layer.factor, -1]);
}

function residual(memory: Memory, [narrow, widen]: Residual): Step {
  const branch = chain(elu, conv(memory, narrow), elu, conv(memory, widen));
  return (x) => add(x, branch(x));
}

/** [batch, samples, 1] at 24 kHz -> [batch, steps, width] at 25 Hz */
export function seanetEncoder(memory: Memory, { first, stages, last }: Seanet<Conv>): Step {
  const blocks = stages.map((stage) =>
    chain(residual(memory, stage.residual), elu, conv(memory, stage.resample)),
  );
  return chain(conv(memory, first), ...blocks, elu, conv(memory, last));
}

/** [batch, steps, width] at 25 Hz -> [batch, samples, 1] at 24 kHz */
export function seanetDecoder(memory: Memory, net: Seanet<TransposedConv>): Step {
  const blocks = net.stages.map((stage) =>
    chain(elu, transposedConv(memory, stage.resample), residual(memory, stage.residual)),
  );
  return chain(conv(memory, net.first), ...blocks, elu, conv(memory, net.last));
}

/** 25 Hz -> 12.5 Hz. Before the stream's start lies its first input, and not zeros. */
export function downsample(memory: Memory, layer: Conv): Step {
  const cache = cacheFor(memory, layer);
  // A factor and not a branch, so that the first step is the same recording as any other.
  const isFirst = memory.variable(Float32Array.of(1));
  return (x) => {
    copyInto(cache.past, add(cache.past, mul(slice(x, 1, 0, 1), isFirst)));
    fill(isFirst, 0);
    return linear(cache.slide(x), layer.weight);
  };
}

/** 12.5 Hz -> 25 Hz, each channel on its own. `weight` is [2 outputs, 2 taps, width]. */
export function upsample(memory: Memory, weight: Tensor): Step {
  const channels = weight.shape[2];
  const cache = cacheFor(memory, { channels, taps: 2, stride: 1 });
  return (x) => {
    const windows = reshape(cache.slide(x), [-1, 1, 2, channels]);
    return reshape(sum(mul(windows, weight), 2), [memory.batch, -1, channels]);
  };
}
