import type { Device } from '../device.js';
import type { Random } from '../random.js';
import { sizeOf } from '../shape.js';
import type { Tensor } from '../tensor.js';
import { range, type Case } from './cases.js';

/** A case's inputs on the host, rounded as a device would hold them. */
export function drawInputs({ inputs }: Case, random: Random): Record<string, number[]> {
  return Object.fromEntries(
    Object.entries(inputs).map(([name, { shape, dtype, value }]) => {
      const round = dtype === 'int32' ? Math.floor : Math.fround;
      return [name, range(sizeOf(shape)).map((i) => round(value(i, random.next())))];
    }),
  );
}

/** All the inputs as `tensors`, and as `parameters` those whose gradient is taken. */
export function uploadInputs(
  device: Device,
  { inputs }: Case,
  host: Record<string, number[]>,
): Record<'tensors' | 'parameters', Record<string, Tensor>> {
  const entries = Object.entries(inputs).map(
    ([name, { shape, dtype }]) => [name, device.tensor(host[name], shape, dtype)] as const,
  );
  return {
    tensors: Object.fromEntries(entries),
    parameters: Object.fromEntries(entries.filter(([name]) => inputs[name].differentiated)),
  };
}
