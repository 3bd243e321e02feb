import { causalConv1d, concat, conv1d, ConvHistory, slice } from '@dyad/core-tensor';
import { constants, floats, tabulate, total, type Case } from '@dyad/core-tensor/testing';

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

const STREAM = {
  inputs: 3,
  outputs: 5,
  taps: 3,
  stride: 1,
  dilation: 1,
  upsample: 1,
  plain: false,
};
/** Short ones take the fused shader, and the long one is longer than any layer's reach. */
const PIECES = [2, 2, 20, 2, 2];

/** Unless `plain`, it has a bias, a ReLU on each side and a residual. */
function stream(name: string, sizes: Partial<typeof STREAM>, pieces?: number[]): Case {
  const { inputs, outputs, taps, stride, dilation, upsample, plain } = { ...STREAM, ...sizes };
  const [batch, time] = [2, 28];
  const framesIn = (length: number): number => (length * upsample) / stride;
  const shape = [batch, framesIn(time), outputs];
  const input = pieces ? constants : floats;
  const rectified = (value: number): number => (plain ? value : Math.max(0, value));
  return {
    name: `causal, ${name}`,
    inputs: {
      x: input([batch, time, inputs]),
      weight: input([outputs, inputs, taps]),
      ...(!plain && { bias: input([outputs]), residual: input(shape) }),
    },
    shape,
    run({ x, weight, bias, residual }) {
      const layer = { weight, bias, stride, dilation };
      const options = { upsample, reluBefore: !plain, reluAfter: !plain };
      if (!pieces) return causalConv1d(x, layer, { ...options, residual });
      // An idle layer comes first, so that this one's frames do not start the history.
      const history = new ConvHistory(x.device, [{ weight }, layer], batch);
      let end = 0;
      const results = pieces.map((length) => {
        const [start, piece] = [end, slice(x, 1, end, (end += length))];
        const added = residual && slice(residual, 1, framesIn(start), framesIn(end));
        const y = causalConv1d(piece, layer, { ...options, history, residual: added });
        history.advance();
        return y;
      });
      history.dispose();
      return concat(results, 1);
    },
    reference: ({ x, weight, bias, residual }) =>
      tabulate(shape, (b, frame, o) => {
        const sum = total(taps, (tap) => {
          const t = (frame + 1) * stride - 1 - (taps - 1 - tap) * dilation;
          if (t < 0) return 0;
          const row = (b * time + Math.floor(t / upsample)) * inputs;
          return total(
            inputs,
            (c) => rectified(x[row + c]) * weight[(o * inputs + c) * taps + tap],
          );
        });
        return plain
          ? sum
          : rectified(sum + bias[o]) + residual[(b * shape[1] + frame) * outputs + o];
      }),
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
  ...[2, 3, 7].map((taps) =>
    convolution(`${taps} taps of 13 channels`, 13 - taps, { taps, inputs: 13, left: 1 }),
  ),
  convolution('one tap, padded', 12, { taps: 1, left: 1 }),
  convolution('one tap, strided', 6, { taps: 1, stride: 2 }),
  stream('whole', { upsample: 2, dilation: 2 }),
  stream('in pieces', { plain: true }, PIECES),
  stream('in pieces shorter than its reach', { dilation: 9, inputs: 44, outputs: 70 }, PIECES),
  stream(
    'in pieces, with a past too large for one WASM call',
    { dilation: 30, inputs: 280 },
    PIECES,
  ),
  stream('in pieces, strided', { taps: 4, stride: 2 }, PIECES),
  stream('in pieces, upsampled', { upsample: 2 }, PIECES),
  stream('in pieces, with one tap', { taps: 1, inputs: 8 }, PIECES),
];
