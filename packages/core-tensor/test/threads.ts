// What the tests of threads run, in Node and in pages.
import * as T from '@dyad/core-tensor';
import { kernel, viewOf } from '@dyad/core-tensor/kernels';
import { binaryFor } from '../src/backends/wasm/binary.js';
import { WASM_BASE64 } from '../src/generated/wasm.js';

const RELAXED_MADD = [0xfd, 0x85, 2, 1, 1, 1].join();

/**
 * Each item stores its thread's scratch address, which tells the threads apart. The caller's first
 * share lasts until a worker has taken the last, so that one surely takes part.
 */
export const MEETING = `
  import { scratch } from '../shared/scratch.as';
  import { at, mad, splat } from '../shared/simd.as';
  const own = scratch(1);

  /** @kernel @parallel items: size, work: 1e9 */
  export function meet(out: usize, size: i32, trap: i32, from: i32, to: i32): void {
    if (from == 0 && to < size) while (load<i32>(at(out, size - 1)) == 0);
    memory.fill(at(out, from), 0, 4 * (to - from - 1));
    for (let i = from; i < to; i++) store<i32>(at(out, i), own);
    if (from > 0 && to == size ? trap == 1 : from == 0 && to < size && trap == 2) unreachable();
  }

  /** @kernel */
  export function squareLessOne(out: usize, x: f32): void {
    v128.store32_lane(out, mad(splat(x), splat(x), splat(-1)), 0);
  }`;

/** How many threads took part in a call, once more than one has. The pool may be resting at first. */
export async function meet(device: T.Device, routine, size = 64, trap = 0): Promise<number> {
  for (;;) {
    const out = device.zeros([size], 'int32');
    const ids = await kernel(routine, () => {})({ out, size, trap }).read();
    out.dispose();
    if (ids.includes(0)) throw new Error('An item was left out.');
    if (ids[0] !== ids[size - 1] || device.info.threads === 1) return new Set(ids).size;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

/** The bits of a training step and a decoding step, at awkward sizes that are large enough to share. */
export async function computeBits(device: T.Device, seed: number): Promise<Int32Array[]> {
  const random = new T.Random(seed);
  const between = (least: number, most: number) => least + random.integer(most - least + 1);
  const noise = (...shape: number[]) => {
    const length = shape.reduce((a, b) => a * b);
    return device.tensor(
      Float32Array.from({ length }, () => random.next() - 0.5),
      shape,
    );
  };
  const [batch, length, heads, headDim] = [2, between(130, 210), 6, 2 * between(11, 19)];
  const [width, hidden] = [heads * headDim, between(270, 330)];
  const results = await T.scope(() => {
    const positions = device.arange(length);
    const ids = device.ints(
      Array.from({ length: batch * length }, () => random.integer(50)),
      [batch, length],
    );
    const parameters = {
      table: noise(50, width),
      gain: noise(width),
      filter: noise(width, width, 2),
      bias: noise(width),
      key: noise(width / 2, width),
      up: noise(hidden, width),
      gate: noise(hidden, width),
    };
    const { table, gain, filter, bias, key, up, gate } = parameters;
    const { grads } = T.gradients(parameters, () => {
      const x = T.rmsNorm(
        T.conv1d(T.embedding(table, ids), filter, bias, { padding: [1, 0] }),
        gain,
      );
      const k = T.linear(x, key);
      const mask = { queryPositions: positions, keyPositions: positions, window: 100 };
      const y = T.add(
        T.attention(T.rope(x, positions, { heads }), k, T.tanh(k), { heads, ...mask }),
        bias,
      );
      return T.crossEntropy(T.swiglu(T.linear(y, gate), T.linear(y, up)), ids);
    });

    const outputs = [
      ...Object.values(grads),
      T.softmax(up),
      T.layerNorm(up, gain, bias),
      T.nearestCode(up, gate),
    ];
    for (const precision of ['f32', 'f16', 'q8', 'q4'] as const) {
      const packed = T.PackedMatrix.from(noise(hidden, 3 * width), precision);
      for (const rows of [1, 2, 7, 40]) outputs.push(T.linear(noise(rows, 3 * width), packed));
      packed.dispose();
    }
    for (const rows of [1, 2, 7])
      outputs.push(T.linear(noise(rows, 2 * width), noise(hidden, 2 * width)));
    const cache = new T.KvCache(device, { capacity: 700, width, precision: 'f16' });
    cache.append(noise(1, 600, width), noise(1, 600, width), device.arange(600));
    for (const queries of [1, 3, 20]) {
      const queryPositions = device.arange(queries, 570);
      outputs.push(cache.attend(noise(1, queries, width), { heads, queryPositions }));
    }
    cache.dispose();
    return device.read(outputs);
  });
  if (results.some((values) => !values.every(Number.isFinite) || !values.some(Boolean)))
    throw new Error('A result is not finite, or is all zeros.');
  return results.map(({ buffer }) => new Int32Array(buffer));
}

/** For pages. A routine's `parallel` is a function, which cannot be sent to one. */
export async function survey(routines: Record<string, object>) {
  const [many, one] = await Promise.all(
    [3, 1].map((threads) => T.createDevice({ kind: 'wasm', threads })),
  );
  const parallel = ({ size }) => ({ items: size, work: 1e9 });
  const met = await meet(many, { ...routines.meet, parallel });
  const [shared, alone] = [await computeBits(many, 1), await computeBits(one, 1)];
  const x = 1 + 2 ** -13;
  const square = kernel(routines.squareLessOne, () => {})({ out: many.empty([1]), x });
  const found = {
    threads: many.info.threads,
    helped: met > 1,
    same: shared.join() === alone.join(),
    ordinary: shared.every(({ buffer }) => buffer instanceof ArrayBuffer),
    // Rounding the product first would drop its last term.
    fused: viewOf(square)[0] === x * x - 1,
    // One `mad` that the optimiser had pulled apart would silently leave all of ours unfused.
    oursFused: binaryFor(WASM_BASE64, false).join().includes(RELAXED_MADD),
  };
  many.dispose();
  return found;
}
