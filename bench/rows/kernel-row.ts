// A kernel's row: one run calls it on several copies of its inputs, so that they come from memory
// and not from a cache, and so that a run's fixed cost is shared.
import type { Device, Tensor } from '@dyad/core-tensor';
import { isSoftware, type Library, type Scale } from '../harness/settings.js';
import type { Ops, Value } from '../peers/ops.js';
import type { Data, State, Workload } from '../peers/workload.js';
import { range } from './data.js';
import type { Form, Row } from './row.js';

/** Of all copies together: several times an H100's cache, and twice a large processor's. */
const GPU_BYTES = 256e6;
const CPU_BYTES = 64e6;
const MOST_CALLS = 32;
/** Past this, a call on a processor is bound by arithmetic and takes long enough alone. */
const CPU_FLOPS = 3e8;

type Owned = { dispose(): void };

export interface KernelForm<Inputs> {
  name: string;
  only?: Library[];
  /** The inputs as this form stores them, for which no time is counted. */
  store?(inputs: Inputs): Record<string, Data>;
  call(ops: Ops, stored: State): Value;
  /** Brings the output to our order. */
  arrange?: Workload['arrange'];
}

export interface Kernel<Inputs> extends Pick<Row, 'kind' | 'title' | 'flops'> {
  bytes: number;
  inputs(): Inputs;
  /** Gives the call. What it makes besides tensors goes through `own`. */
  ours(
    tensors: Record<keyof Inputs, Tensor>,
    own: <Resource extends Owned>(resource: Resource) => Resource,
    device: Device,
  ): () => Tensor;
  forms: KernelForm<Inputs>[];
}

function countCalls(scale: Scale, bytes: number, flops = 0): number {
  if (scale.hardware) return Math.min(MOST_CALLS, Math.ceil(GPU_BYTES / bytes));
  // A software adapter is nowhere near the speed of memory.
  if (isSoftware(scale)) return 1;
  return Math.min(MOST_CALLS, Math.ceil(CPU_BYTES / bytes), Math.ceil(CPU_FLOPS / flops));
}

/** Changes one value's last bits, or ONNX Runtime would keep one copy of the weights, in the cache. */
function distinct(data: Data, copy: number): Data {
  if (!(data.values instanceof Float32Array)) return data;
  const values = data.values.slice();
  new Uint32Array(values.buffer)[0] ^= copy;
  return { ...data, values };
}

export function kernelRow<Inputs extends Record<string, Data>>(
  scale: Scale,
  kernel: Kernel<Inputs>,
): Row {
  const { kind, title, bytes, flops } = kernel;
  const calls = countCalls(scale, bytes, flops);
  const copies = range(calls);
  const checked = [...new Set([0, calls - 1])];
  let made: Inputs | undefined;
  const inputs = (): Inputs => (made ??= kernel.inputs());

  const ours: Row['ours'] = async (device) => {
    const owned: Owned[] = [];
    const own = <Resource extends Owned>(resource: Resource): Resource => {
      owned.push(resource);
      return resource;
    };
    const starts = copies.map(() => {
      const tensors = Object.entries(inputs()).map(([name, { values, shape }]) => [
        name,
        own(device.tensor(values, shape)),
      ]);
      return kernel.ours(Object.fromEntries(tensors), own, device);
    });
    const recording = own(device.record(() => starts.map((start) => start())));
    return {
      run: () => recording.replay(),
      finish: () => device.read([]),
      async read() {
        const outputs = await device.read(checked.map((copy) => recording.result[copy]));
        return Object.fromEntries(checked.map((copy, i) => [`${copy}.output`, outputs[i]]));
      },
      dispose() {
        for (const resource of owned) resource.dispose();
        device.trim();
      },
    };
  };

  const toForm = ({ name, only, store, call, arrange }: KernelForm<Inputs>): Form => ({
    name,
    only,
    workload() {
      const stored = Object.entries(store?.(inputs()) ?? inputs());
      const pick = (state: State, copy: number): State =>
        Object.fromEntries(stored.map(([key]) => [key, state[`${copy}.${key}`]]));
      const stage = (ops: Ops, state: State): State =>
        Object.fromEntries(copies.map((copy) => [`${copy}.output`, call(ops, pick(state, copy))]));
      return {
        data: Object.fromEntries(
          copies.flatMap((copy) =>
            stored.map(([key, data]) => [`${copy}.${key}`, distinct(data, copy)]),
          ),
        ),
        steps: [{ stage }],
        results: checked.map((copy) => `${copy}.output`),
        arrange,
      };
    },
  });

  return {
    kind,
    title,
    calls,
    bytes,
    flops,
    tolerance: 1e-4,
    ours,
    forms: kernel.forms.map(toForm),
  };
}
