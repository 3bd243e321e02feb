import { totalmem } from 'node:os';
import * as T from '@dyad/core-tensor/node';
import { check, range, total } from '@dyad/core-tensor/testing';
import { expectClose, needs, noise } from '@dyad/testing';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { cases, longRows } from '../src/ops/packed/packed.cases.js';
import { onEachDevice } from './devices.js';

/** A few dozen of the cases' rows at 4 bits, and one of their longest in f32. */
const limits = { tensorBytes: 4480 };
const wasm = await T.createDevice({ kind: 'wasm', guards: true, limits });
const weights = (size: number) => Float32Array.from(noise(1, size));
const expand = (matrix: T.PackedMatrix) =>
  T.scope(() => T.embedding(matrix, matrix.device.arange(matrix.shape[0])).read());

test('WASM multiplies quantised rows that are longer than it holds of x at a time', async () => {
  const device = await T.createDevice({ kind: 'wasm', guards: true });
  for (const each of longRows) await check(device, each);
});

onEachDevice(
  (test) => {
    test('the cases pass with each matrix split over small bindings', async (device) => {
      // A software GPU takes seconds to compile each precision, and the splitting is the same.
      const chosen = cases.filter(({ name }) => device.kind === 'wasm' || name.startsWith('q4'));
      for (const each of chosen) await check(device, each);
    });

    test('a split matrix takes the bytes that were promised, and is replayed', async (device) => {
      const { counters } = device;
      const [x, ids] = [device.zeros([1, 70]), device.ints([0])];
      const baseline = counters.liveBytes;
      const matrix = new T.PackedMatrix(device, [200, 70], 'q4').write(weights(14_000));
      expect(counters.liveBytes - baseline).toBe(T.packedBytes([200, 70], 'q4'));
      const step = device.record(() => [T.linear(x, matrix), T.embedding(matrix, ids)]);
      const held = await expand(matrix);
      matrix.dispose();
      for (const id of [7, 199]) {
        x.write(range(70).map((i) => Number(i === id % 70)));
        ids.write([id]);
        const [column, row] = await device.read(step.replay());
        expectClose(
          column,
          range(200).map((j) => held[70 * j + (id % 70)]),
          1e-6,
        );
        expect(row).toEqual(held.slice(70 * id, 70 * id + 70));
      }
      for (const id of [-1, 200]) {
        ids.write([id]);
        await expect(device.read(step.replay())).rejects.toThrow(/outside the table/);
      }
      step.dispose();
      expect(counters.liveBytes).toBe(baseline);
    });

    test('a file is streamed: one piece waits for the device while the next is read', async (device) => {
      const [rows, width] = [4 * 75, 33];
      const data = weights(rows * width);
      const bytes = T.encodeSafetensors(
        { w: { shape: [4, 75, width], data } },
        {},
        { floats: 'F16' },
      );
      const blob = new Blob([bytes]);
      const file = await T.openSafetensors(blob);
      const { counters } = device;
      const baseline = (counters.peakBytes = counters.liveBytes);

      const slices = vi.spyOn(blob, 'slice');
      const reads = vi.spyOn(device, 'read');
      const ahead: number[] = [];
      let loaded = 0;
      const matrix = await T.loadMatrix(device, file, 'w', {
        precision: 'q4',
        rows: [75, 290],
        onProgress(values) {
          loaded += values;
          const finished = reads.mock.settledResults.filter(({ type }) => type === 'fulfilled');
          ahead.push(slices.mock.calls.length - finished.length);
        },
      });
      reads.mockRestore();
      expect(ahead).toEqual([1, 1, 1, 1, 1, 1, 0]);
      expect(loaded).toBe(215 * width);
      expect(counters.peakBytes - baseline).toBeLessThanOrEqual(
        T.packedBytes(matrix.shape, 'q4') + limits.tensorBytes,
      );

      const { data: whole } = await file.read('w');
      const atOnce = new T.PackedMatrix(device, matrix.shape, 'q4').write(
        whole.slice(75 * width, 290 * width) as Float32Array,
      );
      const found = await expand(matrix);
      expect(found).toEqual(await expand(atOnce));
      expectClose(found, data.subarray(75 * width, 290 * width), 0.05);
    });
  },
  { limits },
);

test("a matrix past WebGPU's real default binding limit works on both sides of its seam", async (context) => {
  needs(context, 'webgpu');
  const device = await T.createDevice({ kind: 'webgpu', limits: 'default' });
  const [seam, width] = [2 ** 27 / 128, 32];
  const rows = weights(4 * width);
  const matrix = new T.PackedMatrix(device, [seam + 2, width], 'f32').write(rows, seam - 2);
  const sums = T.linear(device.full([width], 1), matrix, undefined, [seam - 2, seam + 2]);
  expectClose(
    await sums.read(),
    range(4).map((j) => total(width, (d) => rows[j * width + d])),
    1e-5,
  );
  expect(await T.embedding(matrix, device.arange(4, seam - 2)).read()).toEqual(rows);
  device.dispose();
});

test('any band of any matrix, written in any two pieces, multiplies as its own rows do', async () => {
  const size = (max: number) => fc.integer({ min: 1, max });
  const property = fc.asyncProperty(
    fc.constantFrom(...T.PRECISIONS),
    fc.tuple(size(6), size(120), size(300)),
    fc.tuple(fc.nat(), fc.nat(), fc.nat()),
    async (precision, [m, n, k], draws) => {
      const [cut, ...ends] = draws.map((draw) => draw % n);
      const [start, end] = [Math.min(...ends), Math.max(...ends) + 1];
      const [values, x] = [weights(n * k), Float32Array.from(noise(2, m * k))];
      const matrix = new T.PackedMatrix(wasm, [n, k], precision);
      matrix.write(values.subarray(cut * k), cut).write(values.subarray(0, cut * k));
      const held = await expand(matrix);
      expectClose(
        held,
        values,
        { f32: 0, f16: 2 ** -13, bf16: 2 ** -10, q8: 0.003, q4: 0.05 }[precision],
      );
      expectClose(
        await T.scope(() =>
          T.linear(wasm.tensor(x, [m, k]), matrix, undefined, [start, end]).read(),
        ),
        range(m).flatMap((i) =>
          range(end - start).map((j) => total(k, (d) => x[i * k + d] * held[(start + j) * k + d])),
        ),
        1e-5,
      );
      matrix.dispose();
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a load that fails or is cancelled says why, and leaves nothing', async () => {
  const data = weights(4000).with(3999, NaN);
  const ids = { shape: [1, 1], data: Int32Array.of(1) };
  const file = await T.openSafetensors(
    new Blob([T.encodeSafetensors({ w: { shape: [100, 40], data }, ids })]),
  );
  const load = (name: string, options?: object) =>
    T.loadMatrix(wasm, file, name, { precision: 'q8', ...options });
  const stream = (read: () => Promise<Float32Array>) =>
    T.streamMatrix(wasm, [100, 40], read, { precision: 'q8' });
  const baseline = wasm.counters.liveBytes;
  const stopper = new AbortController();
  const stopped = { signal: stopper.signal, onProgress: () => stopper.abort(new Error('stopped')) };
  await expect(load('w')).rejects.toThrow(/^Loading "w": A weight is not finite.*$/);
  await expect(load('w', stopped)).rejects.toThrow(/^stopped$/);
  await expect(load('w', { rows: [5, 101] })).rejects.toThrow(/^Loading "w": expected a band/);
  await expect(load('w', { precision: 'q3' })).rejects.toThrow(/f32, f16, bf16, q8, q4/);
  await expect(load('v')).rejects.toThrow(/no tensor "v"/);
  await expect(load('ids')).rejects.toThrow(/"ids" are stored as I32/);
  await expect(stream(() => Promise.reject(new Error('offline')))).rejects.toThrow(/^offline$/);
  await expect(stream(async () => weights(40))).rejects.toThrow(/expected 1120 values from row 0/);
  expect(wasm.counters.liveBytes).toBe(baseline);
});

const small = new T.PackedMatrix(wasm, [4, 3], 'q4');
const halves = { capacity: 2, width: 2, precision: 'f16' } as const;

test.each<[RegExp, () => unknown]>([
  [/^linear: .*x float32\[4\], weight q4\[4, 3\]\.$/, () => T.linear(wasm.zeros([4]), small)],
  [/^linear: expected a band/, () => T.linear(wasm.zeros([3]), small, undefined, [2, 5])],
  [/whole rows within q4\[4, 3\]/, () => small.write(weights(4))],
  [/whole rows within q4\[4, 3\]/, () => small.write(weights(6), 3)],
  [/whole rows within q4\[4, 3\]/, () => small.write(wasm.zeros([3, 4]))],
  [/a shape \[rows, width\]/, () => new T.PackedMatrix(wasm, [2, 2, 2], 'q4')],
  [/rows of at most 4480 bytes/, () => new T.PackedMatrix(wasm, [1, 2000], 'f32')],
  [/an even width in f16/, () => new T.KvCache(wasm, { ...halves, width: 3 })],
  [/one of f32, f16, bf16\.$/, () => new T.KvCache(wasm, { ...halves, precision: 'q4' as 'f16' })],
  [
    /no gradient passes a cache in f16/,
    () => {
      const [q, cache] = [wasm.zeros([1, 1, 2]), new T.KvCache(wasm, halves)];
      T.gradients({ q }, () =>
        T.sum(cache.attend(q, { heads: 1, queryPositions: wasm.ints([0]) })),
      );
    },
  ],
])('refuses with %s', (message, attempt) => {
  expect(attempt).toThrow(message);
});

test('sizes are known before anything is allocated', () => {
  const bits = T.PRECISIONS.map((precision) => (8 * T.packedBytes([3, 5, 64], precision)) / 960);
  expect(bits).toEqual([32, 16, 16, 9, 5]);
  for (const precision of ['f32', 'bf16'] as const) {
    const options = { batch: 2, capacity: 5, width: 6, precision };
    const baseline = wasm.counters.liveBytes;
    new T.KvCache(wasm, options);
    expect(wasm.counters.liveBytes - baseline).toBe(T.KvCache.bytes(options));
  }
  expect([0, 999, 999_999, 2 ** 32].map(T.formatBytes)).toEqual([
    '0 bytes',
    '999 bytes',
    '1 MB',
    '4.29 GB',
  ]);
});

const SPEECH_MODEL = {
  weights: T.packedBytes([8.371e9 / 4096, 4096], 'q4'),
  cache: 32 * T.KvCache.bytes({ capacity: 3000, width: 4096, precision: 'f16' }),
};

test('WASM refuses what its 4 GiB cannot hold, with the sizes', async () => {
  await expect(T.expectRoom(wasm, 'The model', SPEECH_MODEL)).rejects.toThrow(
    /^The model needs 6.81 GB \(weights 5.23 GB, cache 1.57 GB\), but WASM, whose memory ends at 4 GiB, has room for 4.29 GB: use a lower precision.*$/,
  );
  await T.expectRoom(wasm, 'The model', { weights: 4.2e9 });
});

test('a stated limit counts what is already live', async () => {
  const device = await T.createDevice({ kind: 'wasm', limits: { memoryBytes: 1e6 } });
  await T.expectRoom(device, 'It', { weights: 1e6 });
  device.zeros([100_000]);
  await expect(T.expectRoom(device, 'It', { weights: 1e6 }, 'shrink it')).rejects.toThrow(
    /limited to 1 MB, has room for 600 kB: shrink it\.$/,
  );
  await expect(T.createDevice({ limits: { memoryBytes: NaN } })).rejects.toThrow(
    /memoryBytes is NaN/,
  );
});

test('a GPU is asked for the memory, gets it back, and works after refusing', async (context) => {
  needs(context, 'webgpu');
  const device = await T.createDevice({ kind: 'webgpu', limits: { memoryBytes: Infinity } });
  const gpu = device.gpu as GPUDevice;
  await T.expectRoom(device, 'It', { weights: 1e6 + 1 });

  // A GPU of 1 GiB, whose large buffers are not real. As in Dawn, only a submission frees them.
  let [held, destroyed] = [0, 0];
  const createBuffer = gpu.createBuffer.bind(gpu);
  const create = vi.spyOn(gpu, 'createBuffer').mockImplementation(({ size, usage }) => {
    if (size < 1e6) return createBuffer({ size, usage });
    held += size;
    return { destroy: () => void (destroyed += size) } as GPUBuffer;
  });
  const { queue } = gpu;
  const submitCommands = queue.submit.bind(queue);
  const submit = vi.spyOn(queue, 'submit').mockImplementation((commands) => {
    [held, destroyed] = [held - destroyed, 0];
    return submitCommands(commands);
  });
  vi.spyOn(gpu, 'queue', 'get').mockReturnValue(queue);
  const popScope = gpu.popErrorScope.bind(gpu);
  const pop = vi.spyOn(gpu, 'popErrorScope').mockImplementation(async () => {
    const error = await popScope();
    return held > 2 ** 30 ? ({ message: 'out of memory' } as GPUError) : error;
  });
  await expect(T.expectRoom(device, 'It', SPEECH_MODEL)).rejects.toThrow(
    /but the GPU \(.+\) has room for 1.07 GB/,
  );
  expect(held).toBe(0);
  for (const spy of [create, submit, pop]) spy.mockRestore();
  expect(await T.add(device.full([1], 2), 1).item()).toBe(3);
  device.dispose();
});

test('trim gives back the buffers of freed tensors, after the work that reads them', async (context) => {
  needs(context, 'webgpu');
  const device = await T.createDevice({ kind: 'webgpu' });
  const create = vi.spyOn(device.gpu as GPUDevice, 'createBuffer');
  const sum = T.scope(() => T.add(device.tensor([1, 2]), device.tensor([3, 4])));
  const destroys = create.mock.results.map(({ value }) => vi.spyOn(value, 'destroy'));
  device.trim();
  expect(destroys.map(({ mock }) => mock.calls.length)).toEqual([1, 1, 0]);
  expect([...(await sum.read())]).toEqual([4, 6]);
  device.dispose();
});

test("a software GPU is limited to the machine's memory", async (context) => {
  needs(context, 'webgpu');
  const device = await T.createDevice({ kind: 'webgpu' });
  device.dispose();
  context.skip(!device.info.software, 'this GPU has memory of its own');
  expect(device.limits.memoryBytes).toBeLessThanOrEqual(totalmem());
});
