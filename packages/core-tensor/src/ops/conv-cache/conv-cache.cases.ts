import { concat, ConvCache, slice } from '@dyad/core-tensor';
import { constants, range, tabulate, type Case } from '@dyad/core-tensor/testing';

const BATCH = 2;

/** `calls` calls, of `count` windows each. */
function slides(taps: number, stride: number, channels: number, count: number, calls = 4): Case {
  const length = count * stride;
  return {
    name: `${taps} taps of ${channels} channels with stride ${stride}, ${count} at a time`,
    inputs: { x: constants([BATCH, calls * length, channels]) },
    shape: [BATCH, calls * count, taps * channels],
    run({ x }) {
      const cache = new ConvCache(x.device, { taps, stride, channels, batch: BATCH });
      const windows = range(calls).map((i) =>
        cache.slide(slice(x, 1, i * length, (i + 1) * length)),
      );
      cache.dispose();
      return concat(windows, 1);
    },
    reference: ({ x }) =>
      tabulate([BATCH, calls * count, taps, channels], (batch, window, tap, channel) => {
        const time = (window + 1) * stride - taps + tap;
        return time < 0 ? 0 : x[(batch * calls * length + time) * channels + channel];
      }),
  };
}

export const cases: Case[] = [
  slides(7, 1, 1, 9),
  slides(7, 1, 5, 2),
  slides(3, 1, 3, 1),
  slides(10, 5, 3, 3),
  slides(5, 3, 2, 1),
  slides(8, 4, 128, 12, 2),
];
