import { conv1d } from '@dyad/core-tensor';
import { floats, tabulate, total, type Case } from '@dyad/core-tensor/testing';

const DEFAULTS = {
  batch: 2,
  time: 11,
  inputs: 3,
  outputs: 5,
  taps: 3,
  stride: 1,
  dilation: 1,
  left: 0,
  right: 0,
};

function convolution(name: string, frames: number, sizes: Partial<typeof DEFAULTS>): Case {
  const { batch, time, inputs, outputs, taps, stride, dilation, left, right } = {
    ...DEFAULTS,
    ...sizes,
  };
  const shape = [batch, frames, outputs];
  return {
    name,
    inputs: {
      x: floats([batch, time, inputs]),
      weight: floats([outputs, inputs, taps]),
      bias: floats([outputs]),
    },
    shape,
    run: ({ x, weight, bias }) =>
      conv1d(x, weight, bias, { stride, dilation, padding: [left, right] }),
    reference: ({ x, weight, bias }) =>
      tabulate(
        shape,
        (b, frame, o) =>
          bias[o] +
          total(taps, (tap) => {
            const t = frame * stride + tap * dilation - left;
            if (t < 0 || t >= time) return 0;
            return total(
              inputs,
              (c) => x[(b * time + t) * inputs + c] * weight[(o * inputs + c) * taps + tap],
            );
          }),
      ),
  };
}

export const cases: Case[] = [
  convolution('unpadded', 9, {}),
  convolution('one tap', 11, { taps: 1 }),
  convolution('causal', 11, { left: 2 }),
  convolution('causal and strided, with a frame left over', 5, { taps: 4, stride: 2, left: 2 }),
  convolution('causal and dilated past the start', 11, { dilation: 9, left: 18 }),
  convolution('strided, dilated and padded on both sides', 4, {
    stride: 3,
    dilation: 2,
    left: 1,
    right: 2,
  }),
  convolution('one frame of a stream', 1, { batch: 1, time: 7, dilation: 3, inputs: 33 }),
  convolution('a long clip', 130, { batch: 1, time: 130, left: 2, inputs: 17, outputs: 33 }),
];
