import { rmsNorm, swiglu } from '@dyad/core-tensor';
import type { Scale } from '../harness/settings.js';
import { noiseSource } from './data.js';
import { kernelRow } from './kernel-row.js';
import type { Row } from './row.js';

export function rmsNormRow(scale: Scale, rows: number, width: number): Row {
  return kernelRow(scale, {
    kind: 'rmsnorm',
    title: `RMSNorm ${rows} x ${width}`,
    bytes: 4 * (2 * rows + 1) * width,
    inputs() {
      const noise = noiseSource();
      return { x: noise([1, rows, width], 3), gain: noise([width], 0.2, 1) };
    },
    ours:
      ({ x, gain }) =>
      () =>
        rmsNorm(x, gain),
    forms: [{ name: '', call: (ops, { x, gain }) => ops.rmsNorm(x, gain) }],
  });
}

export function swigluRow(scale: Scale, rows: number, width: number): Row {
  return kernelRow(scale, {
    kind: 'swiglu',
    title: `SwiGLU ${rows} x ${width}`,
    bytes: 4 * 3 * rows * width,
    inputs() {
      const noise = noiseSource();
      return { gate: noise([rows, width], 2), up: noise([rows, width]) };
    },
    ours:
      ({ gate, up }) =>
      () =>
        swiglu(gate, up),
    forms: [{ name: '', call: (ops, { gate, up }) => ops.swiglu(gate, up) }],
  });
}
